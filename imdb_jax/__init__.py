"""Overfitting studies on IMDB sentiment."""
