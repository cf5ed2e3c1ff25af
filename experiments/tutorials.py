"""Do the four Keras tutorials' figures reproduce?

Each seed also has its own validation rows, wherever the tutorial chose them at random.
"""

from pathlib import Path
from typing import Any

from imdb_jax.sweeps.reproduction import Claim, reproduce

# A: rstudio::conf 2020, "dl-keras-tf". Figures are for the best epoch.
# B: Chollet, "Deep Learning with Python". C: a Keras 2 overfitting notebook; last epoch.
# D: TensorFlow's TextVectorization tutorial. Its accuracy thresholds the logit at 0.5, and 86.1
#    is the same model's validation accuracy with the right threshold.
CLAIMS = [
    Claim("baseline", "validation", loss=0.270, accuracy=89.6),
    Claim("low_learning_rate", "validation", loss=0.265, accuracy=89.4),
    Claim("l2", "validation", loss=0.375, accuracy=88.5),
    Claim("dropout", "validation", loss=0.274, accuracy=89.6),
    Claim("holdout", "validation", accuracy=89.0),
    Claim("holdout", "test", accuracy=88.3),
    Claim("small_vocab", "last epoch", loss=0.381, accuracy=83.2),
    Claim("small_vocab_l2", "last epoch", loss=0.478, accuracy=83.2),
    Claim("small_vocab_dropout", "last epoch", loss=0.385, accuracy=82.9),
    Claim("small_vocab_mixed", "last epoch", loss=0.481, accuracy=83.0),
    Claim("small_vocab_continued", "last epoch", loss=0.431, accuracy=83.2),
    Claim("small_vocab_continued", "validation", loss=0.427),
    Claim("linear", "validation", loss=0.379, accuracy=86.1),
    Claim("linear", "test", loss=0.383),
    Claim("linear_length", "validation", loss=0.430),
]


def run(workdir: Path, **options: Any) -> str:
    return reproduce(CLAIMS, workdir, **options)
