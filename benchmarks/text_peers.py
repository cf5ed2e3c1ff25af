"""Text classifiers as people build them with other libraries, from the same CSV files as ours."""

import csv
import gzip
import itertools
import random
import re
import string
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.measuring import Row

_TOKEN = r"\w+|[^\w\s]"  # words and marks
_ALONE = re.compile(r"([\u4e00-\u9fff]|[^\w\x00-\x7f])")


def read(path: str) -> Iterator[tuple[str, str]]:
    """The `text` and `label` of each row."""
    opener: Any = gzip.open if path.endswith(".gz") else open
    with opener(path, "rt", newline="", encoding="utf-8") as file:
        rows = csv.reader(file)
        text, label = map(next(rows).index, ("text", "label"))
        yield from ((row[text], row[label]) for row in rows)


def svm(train: str, test: str) -> Row:
    """A linear SVM on word and character n-grams, with C chosen by three folds."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    started = time.perf_counter()
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    search = GridSearchCV(LinearSVC(random_state=0), {"C": [0.1, 0.3, 1, 3]}, cv=3, n_jobs=-1)
    model = make_pipeline(make_union(_words(), characters), search)
    model.fit(*zip(*read(train), strict=True))
    seconds = time.perf_counter() - started
    return {"accuracy": model.score(*zip(*read(test), strict=True)), "seconds": seconds}


def tuned_threshold(train: str, test: str) -> dict[str, float]:
    """The F1 of class 1 for two linear models, each with its threshold tuned for that."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.model_selection import TunedThresholdClassifierCV
    from sklearn.svm import LinearSVC

    (texts, labels), (new_texts, new_labels) = (zip(*read(p), strict=True) for p in (train, test))
    words = _words()
    x, new_x = words.fit_transform(texts), words.transform(new_texts)
    y, new_y = list(map(int, labels)), list(map(int, new_labels))
    models = {
        "logistic": LogisticRegression(C=10, class_weight="balanced", max_iter=1000),
        "SVM": LinearSVC(class_weight="balanced", random_state=0),
    }
    return {
        name: f1_score(
            new_y, TunedThresholdClassifierCV(model, scoring="f1").fit(x, y).predict(new_x)
        )
        for name, model in models.items()
    }


def fasttext(
    train: str, test: str, folder: str, settings: dict[str, Any], shuffle: bool = False
) -> Row:
    """Converts both files, trains with bigrams on two threads, and scores. Saves no model.

    fastText takes rows in the file's order, so a file that may be sorted needs `shuffle`.
    """
    import fasttext

    started, lines = time.perf_counter(), Path(folder, "fasttext.txt")
    rows = read(train)
    if shuffle:
        dice = random.Random(0)
        rows = iter(sorted(rows, key=lambda _: dice.random()))
    _write_lines(rows, lines)
    model = fasttext.train_supervised(str(lines), wordNgrams=2, thread=2, verbose=0, **settings)
    seconds = time.perf_counter() - started
    _write_lines(read(test), lines)
    return {"accuracy": model.test(str(lines))[1], "seconds": seconds}


def _write_lines(rows: Iterator[tuple[str, str]], target: Path) -> None:
    """Lower case, with marks set apart, as fastText's tutorial advises."""
    with target.open("w", encoding="utf-8") as file:
        while batch := list(itertools.islice(rows, 1000)):
            joined = "\n".join(_spaced(text).replace("\n", " ") for text, _ in batch)
            for mark in string.punctuation:  # much faster than a regular expression
                joined = joined.replace(mark, f" {mark} ")
            names = (f"__label__{label.replace(' ', '_')}" for _, label in batch)
            file.writelines(map("{} {}\n".format, names, joined.split("\n")))


def _spaced(text: str) -> str:
    """In lower case, with spaces around each Chinese character and each mark beyond ASCII."""
    return text.lower() if text.isascii() else " ".join(_ALONE.split(text.lower()))


def _words() -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(
        preprocessor=_spaced, token_pattern=_TOKEN, ngram_range=(1, 2), sublinear_tf=True
    )
