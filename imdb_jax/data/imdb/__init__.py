"""The IMDB corpus: its archive, TFDS store and packaged copy."""
