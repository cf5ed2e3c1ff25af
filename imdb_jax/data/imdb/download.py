"""Fetching one file of known size and checksum."""

import hashlib
import http.client
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from imdb_jax.terminal import Progress

TIMEOUT_SECONDS = 6.0


class DownloadError(Exception):
    """Says what went wrong. The caller knows the remedies."""


@dataclass(frozen=True)
class Remote:
    url: str
    size: int
    sha256: str


def download(remote: Remote, path: Path, *, quiet: bool) -> None:
    digest, received = hashlib.sha256(), 0
    with path.open("wb") as file, Progress(remote.size, "B", quiet=quiet, every=5) as progress:
        for block in _blocks(remote.url):
            received += len(block)
            if received > remote.size:
                raise DownloadError("the server sent a larger file than the known one")
            file.write(block)
            digest.update(block)
            progress.advance(len(block))
    if received < remote.size:
        raise DownloadError(f"the connection ended after {received:,} of {remote.size:,} bytes")
    if digest.hexdigest() != remote.sha256:
        raise DownloadError("the file that came has the wrong checksum")


def _blocks(url: str) -> Iterator[bytes]:
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            while block := response.read1(1 << 18):
                yield block
    except (OSError, http.client.HTTPException) as error:
        raise DownloadError(str(error).removeprefix("<urlopen error ").rstrip(">")) from error
