"""No field is ignored: changing each one changes the result, or is refused."""

import hashlib
import itertools

import pytest

import imdb_jax
from imdb_jax import UserError
from imdb_jax.config.fields import FIELDS
from imdb_jax.config.loading import resolve
from imdb_jax.config.schema import Config
from imdb_jax.data.dataset import load_dataset
from imdb_jax.runs.run import train_in_folder
from tests import tiny_bert
from tests.reviews import ROOT, SMALL, timeless, write_reviews

PLUGINS = ROOT / "tests" / "training" / "plugins.py"
OVERFITTING = {"train.epochs": 12, "optimizer.learning_rate": 0.03}
TWO_WAYS = {
    "data.source": "{}/two_ways.csv",
    "data.delimiter": "comma",
    "data.text_column": "2",
    "data.quoting": "standard",
}
DATED = {"data.source": "{}/dated.csv"}
TINY_BERT = {"features.encoder": "{}/bert"}
SGD = {"optimizer.name": "sgd"}

# For each field: its new value, and what else must be set for it to matter. {} is a folder.
CHANGES = {
    "seed": (1, {}),
    "data.source": ("{}/other.csv", {}),
    "data.train_split": ("train[:50%]", {}),
    "data.validation": ("{}/other.csv", {}),
    "data.validation_size": (0.3, {}),
    "data.test": ("{}/other.csv", {}),
    "data.split_seed": (1, {}),
    "data.fold": (1, {}),
    "data.group_column": (
        "y",
        {"data.source": "{}/wide.csv", "data.text_column": "a", "data.label_column": "x"},
    ),
    "data.group_by": ("similar", {}),
    "data.time_column": ("day", DATED | {"data.date_order": "dmy"}),
    "data.date_order": ("mdy", DATED | {"data.time_column": "day", "data.date_order": "dmy"}),
    "data.weight_column": ("w", DATED),
    "features.encoder": (f"{PLUGINS}:lengths", {}),
    "features.encoder_tokens": (20, TINY_BERT | {"features.encoder_tokens": 24}),
    "features.encoder_layers": ((1, 3), TINY_BERT | {"features.encoder_tokens": 24}),
    "features.encoder_weight": (2.0, {"features.encoder": f"{PLUGINS}:lengths"}),
    "features.encoder_share": (
        0.5,
        {"features.encoder": f"{PLUGINS}:lengths", "data.source": "{}/many.csv"},
    ),
    "features.terms": (False, {"features.encoder": f"{PLUGINS}:lengths"}),
    "data.label_noise": (0.2, {}),
    "data.train_size": (100, {}),
    "data.text_column": (
        "b",
        {"data.source": "{}/wide.csv", "data.text_column": "a", "data.label_column": "x"},
    ),
    "data.label_column": (
        "y",
        {"data.source": "{}/wide.csv", "data.text_column": "a", "data.label_column": "x"},
    ),
    "data.labels": (("positive", "negative"), {}),
    "data.numeric_labels": (True, {"data.source": "{}/codes.csv"}),
    "data.encoding": ("latin-1", {}),
    "data.header": ("yes", TWO_WAYS),
    "data.delimiter": ("semicolon", TWO_WAYS),
    "data.quoting": ("backslash", TWO_WAYS),
    "features.tokenizer": ("characters", {}),
    "features.punctuation": (True, {}),
    "features.strip_html": (True, {}),
    "features.html_tags": ("any", {"features.strip_html": True, "data.source": "{}/angle.csv"}),
    "features.fold_dotless_i": (
        False,
        {"features.tokenizer": "unicode", "data.source": "{}/turkish.csv"},
    ),
    "features.ngrams": (2, {}),
    "features.subwords_below": (10**6, {}),
    "features.vocab_size": (20, {}),
    "features.min_documents": (60, {}),
    "features.vocabulary_file": ("{}/words.txt", {}),
    "features.weighting": ("count", {}),
    "features.sublinear": (True, {"features.weighting": "count"}),
    "features.ngram_weight": (0.5, {"features.ngrams": 2}),
    "features.normalize": (True, {}),
    "features.length": (True, {}),
    "model.factory": (f"{PLUGINS}:Stock", {}),
    "model.hidden": ((4,), {}),
    "model.dropout": (0.5, {}),
    "model.input_dropout": (0.5, {}),
    "optimizer.name": ("adam", {}),
    "optimizer.learning_rate": (0.02, {}),
    "optimizer.schedule": ("linear", {}),
    "optimizer.momentum": (0.9, SGD),
    "optimizer.weight_decay": (0.1, {}),
    "optimizer.sparse": (True, SGD | {"penalty.l2": 0.1}),
    "penalty.factory": (f"{PLUGINS}:all_squares", {}),
    "penalty.l1": (0.01, {}),
    "penalty.l2": (0.01, {}),
    "model.prior_bias": (True, {"data.source": "{}/other.csv"}),
    "optimizer.bias_rate": (0.1, {}),
    "train.row_budget": (500, {}),
    "train.step": (f"{PLUGINS}:twice", {}),
    "train.min_gain": (1, {"train.early_stop": 1}),
    "train.refit_below": (100, {"train.refit": True}),
    "train.threshold": ("auto", {"data.source": "{}/rare.csv", "data.test": "{}/other.csv"}),
    "train.calibrate": (True, {}),
    "train.layer_stats": (True, {}),
    "train.epochs": (2, {}),
    "train.batch_size": (32, {}),
    "train.loss": ("squared_error", {}),
    "train.class_weight": ("balanced", {"data.source": "{}/other.csv"}),
    "train.monitor": ("penalized_loss", OVERFITTING | {"penalty.l2": 0.01, "train.plateau": 1}),
    "train.early_stop": (1, OVERFITTING),
    "train.plateau": (1, OVERFITTING),
    "train.plateau_factor": (0.5, OVERFITTING | {"train.plateau": 1}),
    "train.refit": (True, {}),
    "train.continue_from": ("baseline", {}),
    "train.metrics": ((f"{PLUGINS}:margin",), {}),
}
JAX_ONLY = {"train.step", "model.factory", "penalty.factory"}
# These two must change no result: test_engines.py and test_faults.py show that they do not.
INVISIBLE = {"backend", "train.checkpoint_seconds"}
INVISIBLE |= {"data.task"}  # it only lifts refusals: see test_labels.py
INVISIBLE |= {"data.extra_columns", "train.extras"}  # only a step reads them: see test_rows.py


@pytest.fixture(scope="module")
def outcome(tmp_path_factory, reviews_csv):
    folder, numbers, known = tmp_path_factory.mktemp("fields"), itertools.count(), {}
    write_reviews(folder / "other.csv", seed=3, positive=0.3)
    write_reviews(folder / "rare.csv", seed=4, positive=0.1)
    write_reviews(folder / "many.csv", rows=600, seed=5)
    angled = (f"a<{'yes' if n % 2 else 'no'} b>{n},{n % 2}\n" for n in range(99))
    (folder / "angle.csv").write_text("text,label\n" + "".join(angled))
    lines = (f"{n % 2},one\\\\two {n % 7} {n};other {n % 5} {n};{n % 3}\n" for n in range(99))
    (folder / "two_ways.csv").write_text("".join(lines))
    turkish = (f"{('kır', 'kir')[n % 2]} {n},{n % 2}\n" for n in range(99))
    (folder / "turkish.csv").write_text("text,label\n" + "".join(turkish), encoding="utf-8")
    codes = (f"text {n % 3} {n},{('1.1', '1.10', '2')[n % 3]}\n" for n in range(99))
    (folder / "codes.csv").write_text("text,label\n" + "".join(codes))
    dated = (f"text {n % 7} no {n},{n % 2},{n % 11 + 1}/{n % 9 + 1}/2025,{n}\n" for n in range(99))
    (folder / "dated.csv").write_text("text,label,day,w\n" + "".join(dated))
    tiny_bert.write(folder / "bert")
    (folder / "words.txt").write_text("great\nawful\n")
    rows = (f"text {n % 7} no {n},other {n % 5} {n},{n % 2},{n // 9 % 2}\n" for n in range(99))
    (folder / "wide.csv").write_text("a,b,x,y\n" + "".join(rows))

    def outcome(changes):
        changes = {k: v.format(folder) if isinstance(v, str) else v for k, v in changes.items()}
        config = resolve(Config(), SMALL | {"data.source": reviews_csv} | changes)
        if config not in known:
            dataset = load_dataset(config.data)
            run = train_in_folder(
                config, dataset, folder / str(next(numbers)), quiet=True, report=False
            )
            weights = imdb_jax.load_model(run, trust_code=True).weights
            digest = hashlib.sha256(b"".join(w.tobytes() for _, w in sorted(weights.items())))
            known[config] = timeless(run.history), run.metrics["test"], digest.hexdigest()
        return known[config]

    return outcome


def test_every_field_is_covered():
    assert CHANGES.keys() | INVISIBLE == FIELDS.keys()


@pytest.mark.parametrize("backend", ["numpy", pytest.param("jax", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", CHANGES)
def test_changing_a_field_changes_the_result(outcome, name, backend):
    value, context = CHANGES[name]
    context = context | {"backend": backend}
    if backend == "numpy" and name in JAX_ONLY:
        with pytest.raises(UserError, match=name):
            outcome(context | {name: value})
    else:
        assert outcome(context | {name: value}) != outcome(context)
