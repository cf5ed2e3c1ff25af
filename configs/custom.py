"""What can be learnt from your own labelled text, even if it is small or lopsided?

    python -m imdb_jax.main --config custom --config.data.source=reviews.csv

Expect about what a tuned SVM on word and character n-grams gives, with calibrated probabilities.
"""

from ml_collections import ConfigDict

from imdb_jax import load_config


def get_config() -> ConfigDict:
    config = load_config()
    config.features.ngrams = 2
    config.features.punctuation = True
    config.features.strip_html = True
    config.features.subwords_below = 2_000_000
    config.features.vocab_size = 300_000
    config.features.weighting = "tfidf_bayes"
    config.features.sublinear = True
    config.features.normalize = True
    config.model.hidden = ()
    config.model.prior_bias = True
    config.optimizer.name = "sgd"
    config.optimizer.sparse = True
    config.optimizer.learning_rate = 4.0
    config.optimizer.schedule = "linear"
    config.optimizer.bias_rate = 0.05
    config.train.batch_size = 16
    config.train.epochs = 30
    config.train.row_budget = 1_000_000
    config.train.early_stop = 5
    config.train.min_gain = 2e-4
    config.train.refit = True
    config.train.refit_below = 100_000
    config.train.calibrate = True
    config.train.threshold = "auto"
    return config
