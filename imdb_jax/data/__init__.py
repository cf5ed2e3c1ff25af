"""IMDB and users' own files, read into labelled examples and split."""
