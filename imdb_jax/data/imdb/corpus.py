"""The Large Movie Review Dataset (Maas et al., 2011), prepared once in the cache."""

import contextlib
from pathlib import Path

from imdb_jax.data.examples import Examples
from imdb_jax.data.imdb import snapshot, tfds_store
from imdb_jax.data.imdb.archive import Reviews, read_reviews
from imdb_jax.data.imdb.download import Remote, download
from imdb_jax.display import terminal
from imdb_jax.errors import UserError
from imdb_jax.paths import cache_folder, typed_path
from imdb_jax.storage import files

LABEL_NAMES = ("negative", "positive")
SPLITS = ("train", "test")
OFFICIAL = Remote(
    "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
    84_125_825,
    "c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe",
)


def data_folder() -> Path:
    """A TFDS data folder in the cache: without TensorFlow, the usual TFRecords are unreadable."""
    return cache_folder() / "tfds"


def is_prepared() -> bool:
    """Runs read the snapshots. The TFDS data set, where there is one, can restore them."""
    folder = data_folder()
    has_snapshots = all(_snapshot(folder, split).is_file() for split in SPLITS)
    return has_snapshots or (folder / tfds_store.DATASET).is_dir()


def load_split(split: str) -> Examples:
    """A split of the prepared corpus, in TFDS's order."""
    folder = data_folder()
    return snapshot.cached(_snapshot(folder, split), lambda: tfds_store.read(folder, split))


def prepare(archive: Path | None = None, *, quiet: bool = False) -> Path:
    """Prepares the corpus from `archive`, or else from a download. Returns its TFDS folder."""
    from filelock import FileLock

    say = terminal.silent if quiet else terminal.say
    folder, reviews = data_folder(), None
    if archive is not None:
        say(f"Checking {archive}")
        reviews = read_reviews(typed_path(archive))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not _is_whole():
                _build(folder, reviews, quiet)
    except OSError as error:
        raise UserError(
            f"Cannot write to {folder.parent}: {error.strerror or error}. "
            "IMDB_JAX_CACHE moves the cache."
        ) from error
    return folder


def _snapshot(folder: Path, split: str) -> Path:
    return folder / f"{split}.safetensors"


def _is_whole() -> bool:
    with contextlib.suppress(UserError):
        return is_prepared() and all(map(load_split, SPLITS))
    return False


def _build(folder: Path, reviews: Reviews | None, quiet: bool) -> None:
    """Builds aside, then moves our files in among whatever else is there. Needs the lock."""
    say = terminal.silent if quiet else terminal.say
    for split in SPLITS:
        files.refuse_foreign(_snapshot(folder, split))
    files.remove_scratch(folder.parent, folder.name)
    with files.scratch_for(folder) as scratch:
        scratch.mkdir()
        if reviews is None:
            say(f"Downloading {OFFICIAL.url} ({OFFICIAL.size / 1e6:.0f} MB)")
            reviews = read_reviews(download(OFFICIAL, scratch, quiet=quiet))
        say(f"Preparing TFDS imdb_reviews from {len(reviews):,} reviews")
        if tfds_store.can_write():
            tfds_store.write(reviews, scratch)
            tfds_store.move(scratch, folder)
        for split in SPLITS:
            snapshot.save(_snapshot(folder, split), tfds_store.in_tfds_order(reviews, split))
