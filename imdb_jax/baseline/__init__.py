"""The MLP, its gradients and its optimizers, by hand in NumPy. Start with network.py."""
