"""Native loops that XLA calls on a CPU, and the cache of their machine code."""
