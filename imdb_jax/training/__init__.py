"""The training loop, its two engines, and `fit`. Only the JAX engine imports JAX."""
