"""What do word pairs and naive Bayes weights add to single words?

    python -m imdb_jax.main --config bigram

Expect 91.7% on the test split.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config()
    config.features.ngrams = 2
    config.features.punctuation = True
    config.features.strip_html = True
    config.features.min_documents = 2
    config.features.vocab_size = 2_000_000
    config.features.weighting = "naive_bayes"
    config.features.sublinear = True
    config.features.normalize = True
    config.model.hidden = (16,)
    config.model.input_dropout = 0.6
    config.optimizer.name = "sgd"
    config.optimizer.sparse = True
    config.optimizer.learning_rate = 0.6
    config.optimizer.schedule = "linear"
    config.train.batch_size = 32
    config.train.epochs = 10
    config.train.refit = True
    return config
