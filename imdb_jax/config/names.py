"""Which file the name of a config or an experiment stands for."""

import os
import re
from pathlib import Path

from imdb_jax.errors import UserError, suggestion
from imdb_jax.paths import typed_path


def shipped(folder: str) -> dict[str, Path]:
    """The files of `configs` or `experiments`: inside an installed package, beside a clone's."""
    package = Path(__file__).parent.parent
    home = package / folder if (package / folder).is_dir() else package.parent / folder
    return {path.stem: path for path in sorted(home.glob("[!_]*.py"))}


def question(path: Path) -> str:
    """The first line of a shipped file's docstring."""
    docstring = re.match(rb'\s*"""\s*(.*)', path.read_bytes())
    return docstring[1].decode(errors="replace").strip().removesuffix('"""') if docstring else ""


def find_file(name: str, folder: str) -> Path:
    known, path = shipped(folder), typed_path(name)
    if name in known:
        return known[name]
    if path.is_file():
        return path
    for stored in (path / "config.json", path / "sweep.json"):
        if stored.is_file():
            return stored
    hint = suggestion(path.stem, known) or f" The shipped ones are {', '.join(known)}."
    raise UserError(f"{name} is neither a file nor one of the shipped {folder}.{hint}")


def split_variant(text: str) -> tuple[str, list[str]]:
    """`file.py:big` gives `file.py` and the arguments of its `get_config`, here `["big"]`.

    A colon counts only after `.py` or a bare word, so that `C:\\mine.py` is a path.
    """
    match = re.fullmatch(r"(.*?\.py|\w{2,}):(.*)", text, re.DOTALL)
    is_path = os.path.exists(typed_path(text))  # noqa: PTH110 (Path's raises if it is long)
    return (match[1], [match[2]]) if match and not is_path else (text, [])


def name_of(config: object) -> str:
    """For a default folder or a title."""
    if not isinstance(config, str | Path):
        return "run"
    name, variant = split_variant(str(config))
    return "-".join([Path(name).stem, *re.findall(r"\w[\w.]*", "".join(variant)[:60])])
