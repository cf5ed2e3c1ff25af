"""Figures, the page and TensorBoard events, from run folders."""
