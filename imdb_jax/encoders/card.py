"""What an encoder's JSON files say, in the layout of transformers and sentence-transformers."""

import re
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from imdb_jax.errors import UserError
from imdb_jax.paths import read_json, read_json_value

FILES = (
    *("config.json", "modules.json", "sentence_bert_config.json", "tokenizer_config.json"),
    *("config_sentence_transformers.json", "*Pooling/config.json"),
)
_AS_IN_THE_PAPER = {
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
}
_STOCK_PACKAGE = re.compile(r"^sentence_transformers\.(\w+\.)*")
_PIPELINES = (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
_POOLING_FLAGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
# Only its README names E5's prefix. So it is known by its name, or by the hash of its weights.
_E5 = re.compile(r"\be5-(small|base|large)", re.IGNORECASE)
_E5_SMALL_V2 = "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1"


@dataclass(frozen=True)
class Sizes:
    vocabulary: int
    positions: int
    segments: int
    width: int
    inner_width: int
    heads: int
    layers: int
    epsilon: float


@dataclass(frozen=True)
class Card:
    """Model files hold a hash of these values, so a new one would orphan them."""

    sizes: Sizes
    most_tokens: int
    lower_case: bool
    pooling: str
    unit_length: bool


def read(folder: Path, name: str) -> Card:
    """Refuses whatever `bert.py` would not compute as the encoder's makers do."""
    try:
        sizes = _sizes(read_json(folder / "config.json"), name)
        pooling, unit_length = _pipeline(folder, name)
        settings = _optional(folder / "sentence_bert_config.json")
        of_tokenizer = _optional(folder / "tokenizer_config.json").get("model_max_length")
        limit = settings.get("max_seq_length") or of_tokenizer or sizes.positions
        most_tokens = min(int(limit), sizes.positions)
    except UserError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as fault:
        raise UserError(f"The settings of {name} are incomplete or wrong: {fault!r}.") from fault
    return Card(sizes, most_tokens, bool(settings.get("do_lower_case")), pooling, unit_length)


def prefix(folder: Path, weights_digest: str) -> str:
    """What the encoder was trained to find before each text."""
    settings = _optional(folder / "config_sentence_transformers.json")
    prompts, default = settings.get("prompts") or {}, settings.get("default_prompt_name")
    if default in prompts:
        return str(prompts[default])
    is_from_hub = folder.parent.name == "snapshots"  # models--OWNER--NAME/snapshots/REVISION
    name = folder.parent.parent.name if is_from_hub else folder.name
    return "query: " if _E5.search(name) or weights_digest == _E5_SMALL_V2 else ""


def _sizes(config: dict[str, Any], name: str) -> Sizes:
    if config.get("model_type") != "bert":
        raise _unsupported(name, f"its architecture is {config.get('model_type')}")
    if "auto_map" in config:
        raise _unsupported(name, "it comes with code of its own")
    for setting, usual in _AS_IN_THE_PAPER.items():
        if config.get(setting, usual) != usual:
            raise _unsupported(name, f"its {setting} is {config[setting]}")
    sizes = Sizes(
        vocabulary=int(config["vocab_size"]),
        positions=int(config["max_position_embeddings"]),
        segments=int(config.get("type_vocab_size", 2)),
        width=int(config["hidden_size"]),
        inner_width=int(config["intermediate_size"]),
        heads=int(config["num_attention_heads"]),
        layers=int(config["num_hidden_layers"]),
        epsilon=float(config.get("layer_norm_eps", 1e-12)),
    )
    if min(astuple(sizes)) <= 0 or sizes.width % sizes.heads:
        raise ValueError("each size must be above 0, and hidden_size a multiple of the heads")
    return sizes


def _pipeline(folder: Path, name: str) -> tuple[str, bool]:
    """The pooling, and whether its result is scaled to unit length."""
    if not (folder / "modules.json").is_file():
        return "mean", False  # as sentence-transformers takes a plain BERT
    modules: Any = read_json_value(folder / "modules.json")
    kinds = [_STOCK_PACKAGE.sub("", module["type"]) for module in modules]
    if kinds not in _PIPELINES:
        raise _unsupported(name, f"its modules are {', '.join(kinds)}")
    settings = read_json(folder / modules[1]["path"] / "config.json")
    flags = [flag for flag, is_on in settings.items() if flag.startswith("pooling_mode_") and is_on]
    modes = settings.get("pooling_mode") or [_POOLING_FLAGS.get(flag, flag) for flag in flags]
    pooling = modes if isinstance(modes, str) else " and ".join(modes)
    if pooling not in _POOLING_FLAGS.values():
        raise _unsupported(name, f"its pooling is {pooling}")
    if not settings.get("include_prompt", True):
        raise _unsupported(name, "its pooling leaves out the prefix")
    return pooling, "Normalize" in kinds


def _optional(path: Path) -> dict[str, Any]:
    return read_json(path) if path.is_file() else {}


def _unsupported(name: str, reason: str) -> UserError:
    return UserError(
        f"Cannot run {name}: {reason}. The built-in encoder is BERT with mean or [CLS] pooling. "
        "Any other works as a function. Save this as mine.py, and give "
        "--config.features.encoder=mine.py:encode\n\n"
        "    from sentence_transformers import SentenceTransformer\n\n"
        f"    model = SentenceTransformer({name!r})\n\n"
        "    def encode(texts):\n"
        "        return model.encode(texts)"
    )
