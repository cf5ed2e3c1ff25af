"""What does each ingredient of `best` contribute?"""

import imdb_jax

# The empty grid is `best` itself. Each other setting changes one thing.
GRID = [
    {},
    {"features.ngrams": [1, 2]},
    {"features.punctuation": [False]},
    {"features.strip_html": [False]},
    {"features.min_documents": [5]},
    {"features.weighting": ["tfidf", "count"]},
    {"features.sublinear": [False]},
    {"features.ngram_weight": [0.7]},
    # Longer rows need smaller steps.
    {"features.normalize": [False], "optimizer.learning_rate": [0.03]},
    {"model.input_dropout": [0]},
    {"model.hidden": [()], "optimizer.learning_rate": [4]},
    {"optimizer.schedule": ["constant"]},
]
# Reviews of one film share rare words, which flatters a large vocabulary unless they stay together.
SHARED = {"data.group_by": "similar"}

run = imdb_jax.experiment("best", GRID, SHARED, about=__doc__, against="best")
