"""Finds an encoder's files: in a folder, in Hugging Face's cache, or on its hub.

Only JSON and safetensors files are fetched, and neither can hold code.
"""

import contextlib
import importlib.util
import re
from collections.abc import Sequence
from pathlib import Path

from imdb_jax.encoders import card, watching
from imdb_jax.errors import UserError
from imdb_jax.paths import typed_path

WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.json"

_NEEDED = ("config.json", TOKENIZER, WEIGHTS)
_FILES = (*card.FILES, TOKENIZER, WEIGHTS)
_HUB_NAME = re.compile(r"(?P<owner>\w[\w.-]*/)?(?P<model>\w[\w.-]*)(@(?P<revision>\w[\w.-]*))?")
_USUAL_OWNER = "sentence-transformers/"
_NAMING_A_FOLDER = (
    "To train, give --config.features.encoder=FOLDER. To use a trained model, give "
    "--encoder FOLDER (in Python, load_model(..., encoder=FOLDER))."
)


def find(name: str, revision: str = "") -> tuple[Path, str]:
    """The folder, and its revision if it is from the hub. A cached copy needs no network."""
    for library in ("huggingface_hub", "tokenizers"):
        if not importlib.util.find_spec(library):
            raise UserError(
                f"The encoder {name} needs {library}. In the folder of imdb_jax, run: "
                'pip install ".[pretrained]"'
            )
    if typed_path(name).is_dir():
        folder = typed_path(name).absolute()
    elif parts := _HUB_NAME.fullmatch(name):
        repository = (parts["owner"] or _USUAL_OWNER) + parts["model"]
        folder = _snapshot(repository, revision or parts["revision"] or "main")
        revision = folder.name
    else:
        raise UserError(f"There is no encoder's folder at {name}. {_NAMING_A_FOLDER}")
    if missing := _missing(folder):
        raise UserError(f"{name} has no {' and no '.join(missing)}, which an encoder needs.")
    return folder, revision


def _missing(folder: Path) -> list[str]:
    return [name for name in _NEEDED if not (folder / name).is_file()]


def _snapshot(repository: str, revision: str) -> Path:
    with contextlib.suppress(UserError):
        cached = _fetch(repository, revision, _FILES, offline=True)
        # Another library may have fetched only the files that it reads.
        if not _missing(cached) and (cached / "modules.json").is_file():
            return cached
        revision = cached.name
    settings = _fetch(repository, revision, card.FILES)
    card.read(settings, repository)  # to refuse it before its weights are fetched
    if _missing(settings):
        watching.say(f"Fetching the encoder {repository} from Hugging Face.")
    return _fetch(repository, settings.name, _FILES)


def _fetch(repository: str, revision: str, files: Sequence[str], *, offline: bool = False) -> Path:
    import huggingface_hub
    from huggingface_hub.utils import tqdm

    class Bar(tqdm):
        def __init__(self, *arguments: object, **options: object) -> None:
            is_shown = WEIGHTS in files and watching.has_terminal()
            super().__init__(*arguments, **options | {"disable": not is_shown})

    try:
        folder = huggingface_hub.snapshot_download(
            repository,
            revision=revision,
            allow_patterns=list(files),
            local_files_only=offline,
            tqdm_class=Bar,
        )
    except Exception as error:  # the library lets its HTTP client's errors through
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        included = " ".join(f'--include "{pattern}"' for pattern in ("*.json", WEIGHTS))
        raise UserError(
            f"The encoder {repository} is not a folder, is not in Hugging Face's cache, and "
            f"cannot be fetched ({cause}). If the name is right, run this where there is a "
            f"network, and copy the folder here:\n\n    hf download {repository} --revision "
            f"{revision} {included} --local-dir FOLDER\n\n{_NAMING_A_FOLDER}"
        ) from error
    return Path(folder)
