"""The MLP, its gradients and its optimizers, by hand in NumPy. Start with network.py.

The lesson docs/lessons/2-backpropagation.ipynb builds a smaller version, step by step.
"""
