"""Pretrained encoders. JAX is imported only when a text is not in the cache."""
