"""Reading the IMDB corpus from its archive or an unpacked folder, and checking its content."""

import hashlib
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from imdb_jax.errors import UserError

Reviews = dict[str, bytes]  # by path in the official archive, from which TFDS derives its order

# Of the labelled reviews' paths and texts, so that a repacked archive passes too.
FINGERPRINT = "001395494e96599b5a8e592c1bc2063d6737641942163a9a64201a4140c0096c"
REVIEWS = 50_000

_REVIEW = re.compile(r"(?:^|/)((?:train|test)/(?:neg|pos)/\d+_\d+\.txt)$")


def read_reviews(path: Path) -> Reviews:
    """The labelled reviews. Nothing is unpacked to disk."""
    if not path.exists():
        raise UserError(f"There is no archive or folder at {path}.")
    try:
        reviews = {
            f"aclImdb/{match[1]}": content.strip()
            for name, content in _members(path)
            if (match := _REVIEW.search(name))
        }
    except (OSError, EOFError, zlib.error, tarfile.TarError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or "it is cut short, damaged or not an archive"
        raise UserError(f"Cannot read {path}: {reason}. Give aclImdb_v1.tar.gz.") from error
    if len(reviews) != REVIEWS:
        raise UserError(
            f"{path} holds {len(reviews):,} of the {REVIEWS:,} labelled IMDB reviews. Give "
            "aclImdb_v1.tar.gz or its folder; for other data, use --config.data.source=PATH."
        )
    if fingerprint(reviews) != FINGERPRINT:
        raise UserError(
            f"The reviews in {path} differ from the IMDB corpus's. Some copies in circulation "
            "are altered: get aclImdb_v1.tar.gz from its authors."
        )
    return reviews


def fingerprint(reviews: Reviews) -> str:
    digest = hashlib.sha256()
    for name, text in sorted(reviews.items()):
        digest.update(f"{name} {len(text)}\n".encode() + text)
    return digest.hexdigest()


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file that is named like a review."""
    if path.is_dir():
        root = path / "aclImdb" if (path / "aclImdb").is_dir() else path
        for file in root.glob("*/*/*.txt"):
            if _REVIEW.search(file.as_posix()):
                yield file.as_posix(), file.read_bytes()
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            for name in filter(_REVIEW.search, zipped.namelist()):
                yield name, zipped.read(name)
    else:
        with tarfile.open(path) as tar:
            for member in tar:
                wanted = member.isfile() and _REVIEW.search(member.name)
                if wanted and (content := tar.extractfile(member)):
                    yield member.name, content.read()
