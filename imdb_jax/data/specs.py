"""TFDS split specs such as `train[:60%]+test[:100]`, resolved without importing TFDS."""

import re
from dataclasses import dataclass

from imdb_jax.display.text import printable
from imdb_jax.errors import UserError

_BOUND = r"-?\d+(?:_\d+)*|-?\d+(?:\.\d+)?%"
_SLICE = re.compile(rf"(train|test)(?:\[({_BOUND})?:({_BOUND})?\])?")


@dataclass(frozen=True)
class Slice:
    split: str
    start: str = ""
    stop: str = ""

    def bounds(self, rows: int) -> tuple[int, int]:
        return _row(self.start or "0", rows), _row(self.stop or "100%", rows)


def parse(spec: str, field: str) -> list[Slice]:
    slices = []
    for part in spec.replace(" ", "").split("+"):
        match = _SLICE.fullmatch(part)
        bounds = [bound for bound in match.groups()[1:] if bound] if match else []
        percents = [abs(float(bound[:-1])) for bound in bounds if bound.endswith("%")]
        if not match or len(percents) not in (0, len(bounds)) or max(percents, default=0) > 100:
            raise UserError(
                f"data.{field} is '{printable(spec)}', which is not a split. Write train or test, "
                "a slice such as train[:60%] or train[1000:2000], or several joined by +."
            )
        slices.append(Slice(*match.groups("")))
    return slices


def _row(bound: str, rows: int) -> int:
    # TFDS rounds a percentage to the closest row, and counts negative bounds from the end.
    row = round(float(bound[:-1]) * rows / 100) if bound.endswith("%") else int(bound)
    return max(rows + row, 0) if row < 0 else min(row, rows)
