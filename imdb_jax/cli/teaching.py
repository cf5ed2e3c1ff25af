"""What `train --help` and `train --fields` print."""

import shutil
import textwrap
from collections.abc import Mapping
from typing import Any

EXAMPLES = """\
examples:
  Train the baseline on IMDB, then once more with dropout:
    imdb-jax train --config baseline --workdir runs/baseline
    imdb-jax train --config baseline --config.model.dropout=0.5
  Train on your own labelled text:
    imdb-jax train --config custom --config.data.source=reviews.csv
  See every field that --config.FIELD=VALUE can change:
    imdb-jax train --config dropout --fields"""


def examples_and_configs() -> str:
    from imdb_jax.config import names

    configs = {name: names.question(path) for name, path in names.shipped("configs").items()}
    width = max(map(len, configs), default=0) + 2
    lines = [_wrapped(f"  {name:{width}}", question) for name, question in configs.items()]
    return "\n".join([EXAMPLES, "", "shipped configs:", *lines])


def field_list(config: str, overrides: Mapping[str, Any]) -> str:
    """Each field as a flag with its value in `config`, then what it means and accepts."""
    from imdb_jax.config import fields, loading, values

    lines = []
    for name, value in loading.values_of(config, overrides).items():
        lines.append(f"--config.{name}={'' if value is None else values.spell(value)}")
        if name in fields.FIELDS:
            about = fields.FIELDS[name].metadata
            accepts = f" Accepts: {about['rule'].wording}." if about["rule"] else ""
            lines.append(_wrapped(" " * 6, about["meaning"] + accepts))
    return "\n".join(lines)


def _wrapped(start: str, text: str) -> str:
    width = max(shutil.get_terminal_size().columns - 2, 2 * len(start))
    lines = textwrap.wrap(text, width - len(start))
    return start + ("\n" + " " * len(start)).join(lines)
