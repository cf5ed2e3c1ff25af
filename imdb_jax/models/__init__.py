"""Flax modules, the sparse first layer; losses, penalties, optimizers."""
