"""What can be learnt from your own labelled text, even if it is small or lopsided?

    python -m imdb_jax.main --config custom --config.data.source=reviews.csv

Expect about what TF-IDF logistic regression gives, or a little more.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config()
    config.features.ngrams = 2
    config.features.punctuation = True
    config.features.strip_html = True
    config.features.vocab_size = 200_000
    config.features.weighting = "tfidf"
    config.features.sublinear = True
    config.features.normalize = True
    config.features.ngram_weight = 0.5
    config.model.hidden = ()
    config.model.input_dropout = 0.5
    config.optimizer.name = "sgd"
    config.optimizer.sparse = True
    config.optimizer.learning_rate = 2.0
    config.train.class_weight = "balanced"
    config.train.batch_size = 16
    config.train.epochs = 200
    config.train.early_stop = 15
    config.train.plateau = 8
    config.train.plateau_factor = 0.3
    return config
