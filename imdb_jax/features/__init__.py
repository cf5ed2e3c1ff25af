"""From text to sparse rows: tokenizers, vocabulary, weighting and their cache."""
