"""The MLP, its gradients and its optimizers, by hand in NumPy. Start with network.py.

Its forward pass is also what scores every saved MLP, so that predicting needs no JAX.
The lesson docs/lessons/2-backpropagation.ipynb builds a smaller version, step by step.
"""
