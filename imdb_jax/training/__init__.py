"""The training loop, its two engines, and whole runs. Only the JAX engine imports JAX."""
