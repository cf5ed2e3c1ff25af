"""Flax modules, the sparse first layer and its CPU kernel; losses, penalties, optimizers."""
