"""What a sweep returns."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from imdb_jax.errors import UserError
from imdb_jax.report.sweep_summary import Summary
from imdb_jax.storage import run_folder
from imdb_jax.sweeps import analysis, printing, tables
from imdb_jax.sweeps.ranking import Ranking
from imdb_jax.sweeps.tables import Row
from imdb_jax.sweeps.trial_records import Trials

_SHARD_DONE = "This shard is done. The last one to finish ranks the trials in {}."


@dataclass(frozen=True, repr=False)
class SweepResult:
    """`settings`, `trials` and `histories` are lists of rows, ready for `pandas.DataFrame`."""

    folder: Path
    summary: Summary | None  # as in summary.json; None while other shards have work left
    records: Trials  # of each setting's finished trials, as in trials/
    ranking: Ranking
    tried: Trials | None = None  # `records`, with the settings that `rerank` has left out

    @property
    def settings(self) -> list[Row]:
        """A row for each setting. Each figure has its interval in `NAME_low` and `NAME_high`."""
        return tables.setting_rows(list(self.records), self._finished()["settings"])

    @property
    def trials(self) -> list[Row]:
        """A row for each finished trial, as in results.csv."""
        return tables.trial_rows(self.records, self.ranking)

    @property
    def histories(self) -> list[Row]:
        """A row for each epoch of each trial."""
        return tables.epoch_rows(self.records)

    def rerank(
        self, only: Callable[[Row], object] | None = None, **changes: str | None
    ) -> "SweepResult":
        """The same trials, compared in another way. Nothing is trained or written.

        Args:
            only: Takes a row of `settings`, and says whether to keep that setting. The intervals
                still allow for the others, since it may pick by score.
            **changes: New values for `against`, `score` or `at`, as `sweep` takes them.
        """
        rows = zip(self.records, self.settings, strict=True)
        kept = [setting for setting, row in rows if only is None or only(row)]
        if not kept:
            raise UserError("`only` keeps none of the settings.")
        ranking = dataclasses.replace(self.ranking, **changes)  # type: ignore[arg-type]
        tried = self.tried or self.records
        summary = analysis.summarize(self._finished(), tried, kept, ranking)
        records = {setting: tried[setting] for setting in kept}
        return SweepResult(self.folder, summary, records, ranking, tried)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        if self.summary is None:
            return _SHARD_DONE.format(self.folder)
        return printing.as_text(self.summary, self.folder / run_folder.REPORT)

    def _repr_html_(self) -> str | None:
        return printing.as_html(self.summary) if self.summary else None

    def _finished(self) -> Summary:
        if self.summary is None:
            raise UserError(_SHARD_DONE.format(self.folder))
        return self.summary
