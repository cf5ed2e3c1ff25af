"""Writing and reading TFDS's `imdb_reviews`, with neither TensorFlow nor the network."""

import contextlib
import hashlib
import io
import os
import shutil
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from imdb_jax.data.examples import Examples
from imdb_jax.data.imdb.archive import Reviews
from imdb_jax.errors import UserError
from imdb_jax.paths import read_json

DATASET = Path("imdb_reviews", "plain_text", "1.0.0")  # within a TFDS data folder


def in_tfds_order(reviews: Reviews, split: str) -> Examples:
    """The rows that `read` gives, without TFDS. It sorts by an MD5 of the split and the path."""
    paths = [path for path in reviews if path.startswith(f"aclImdb/{split}/")]
    paths.sort(
        key=lambda path: hashlib.md5((split + path).encode(), usedforsecurity=False).digest()
    )
    labels = np.array(["/pos/" in path for path in paths], np.uint8)
    return Examples([reviews[path].decode() for path in paths], labels)


def can_write() -> bool:
    """Without TensorFlow it takes array_record, which has no build for Windows.

    TFDS's Parquet format is no way out: in 4.9.10 it silently drops most rows.
    """
    try:
        from array_record.python import array_record_module  # noqa: F401

        import_tfds()
    except ImportError:
        return False
    return True


def write(reviews: Reviews, data_folder: Path) -> None:
    """Runs TFDS's own builder."""
    tfds = import_tfds()
    builder = tfds.builder("imdb_reviews", data_dir=data_folder, file_format="array_record")
    # TFDS's download manager needs TensorFlow to open an archive, so this stands in for it.
    manager = SimpleNamespace(
        download=lambda url: None,
        iter_archive=lambda _: ((str(Path(n)), io.BytesIO(text)) for n, text in reviews.items()),
    )
    labelled = [s for s in builder._split_generators(manager) if s.name != "unsupervised"]
    builder._split_generators = lambda dl_manager: labelled
    offline = tfds.download.DownloadConfig(try_download_gcs=False)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            builder.download_and_prepare(download_config=offline)
    except RuntimeError as error:  # how array_record reports a full disk
        raise OSError(str(error).partition(";")[0]) from error


def move(source: Path, target: Path) -> None:
    """Moves the data set between data folders. A copy in `target` that is not ours stays."""
    new, old = source / DATASET, target / DATASET
    if not os.path.lexists(old):
        old.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(new, old)
    elif _is_ours(old):
        for path in new.iterdir():
            shutil.move(path, old / path.name)


def _is_ours(dataset: Path) -> bool:
    """TFDS by itself always adds the unlabelled split."""
    with contextlib.suppress(UserError, LookupError, TypeError):
        info = read_json(dataset / "dataset_info.json")
        splits = {split["name"] for split in info["splits"]}
        return splits == {"train", "test"} and info["fileFormat"] == "array_record"
    return False


def read(data_folder: Path, split: str) -> Examples:
    """The rows of a split, in TFDS's order."""
    try:
        source = import_tfds().builder_from_directory(data_folder / DATASET).as_data_source(split)
        rows = source.__getitems__(range(len(source)))
        texts = [row["text"].decode() for row in rows]
    except Exception as error:  # TFDS, protobuf and array_record each have their own kinds
        raise UserError(
            f"The IMDB data in {data_folder} is damaged or unreadable. Run `imdb-jax prepare`."
        ) from error
    return Examples(texts, np.array([row["label"] for row in rows], np.uint8))


def import_tfds() -> Any:
    import tensorflow_datasets as tfds

    # Otherwise a new builder asks Google Cloud Storage for the data set's description.
    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    tfds.disable_progress_bar()
    return tfds
