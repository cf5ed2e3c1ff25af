"""How formats 1 and 2, which had no manifest, knew their files. New kinds need no entry here."""

import fnmatch
import os
import re
from pathlib import Path
from typing import BinaryIO

_MARKS = {
    "config.json": rb'(?s)"split_seed": .*"vocab_size": .*"checkpoint_seconds": ',
    "diagnostics.json": rb'"split": "(validation|test)",|\A\{\}\s*\Z',
    "history.csv": rb"\Aepoch,loss,accuracy,val_loss,val_accuracy,penalty,",
    "results.csv": rb"\A.*\bstatus,epochs,best_epoch,",
    "published.csv": rb"\Aconfig,on,figure,published,measured,agrees",
    "*.html": rb"<footer>Written by imdb_jax ",
    # Matplotlib's description of an image, less the date and creator that it normally has.
    "*.svg": rb'StillImage"/>\s*<dc:format>image/svg\+xml</dc:format>\s*</cc:Work>',
    "*.png": rb"Software\0imdb_jax",
    "*.pdf": rb"/Creator \(imdb_jax\)",
    "events.out.tfevents.imdb_jax*": rb"brain\.Event:2",
}
_WITHIN = 2**16  # bytes of either end


def candidates(folder: Path) -> list[Path]:
    named = (path for pattern in _MARKS for path in folder.glob(pattern))
    return [path for path in named if path.is_file() and not path.is_symlink()]


def is_marked(name: str, file: BinaryIO) -> bool:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    ends = file.read(_WITHIN)
    file.seek(max(len(ends), size - _WITHIN))
    ends += file.read()
    return any(re.search(_MARKS[kind], ends) for kind in _MARKS if fnmatch.fnmatch(name, kind))
