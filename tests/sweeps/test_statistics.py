import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from imdb_jax.sweeps import grid, statistics
from tests.reviews import small_config


def analyse(vary, losses):
    def record(loss):
        row = {"loss": 0.1, "val_loss": loss, "val_accuracy": 0.9}
        status = "diverged" if np.isnan(loss) else "finished"
        return {"status": status, "best_epoch": int(status == "finished"), "history": [row]}

    settings = grid.expand(small_config(), [vary], len(losses[0]))
    return statistics.analyse(settings, [list(map(record, row)) for row in losses], list(vary))


@given(st.integers(0, 999), st.integers(2, 8))
def test_intervals_and_ties_match_scipys_paired_test(seed, seeds):
    losses = np.random.default_rng(seed).normal([[0.3], [0.31]], 0.01, (2, seeds))
    entries = analyse({"penalty.l2": [0, 1]}, losses)["settings"]
    best, other = np.argsort(losses.mean(axis=1))
    paired = stats.ttest_rel(losses[other], losses[best])
    difference, own = entries[other]["difference"], entries[other]["val_loss"]
    assert (difference["low"], difference["high"]) == pytest.approx(paired.confidence_interval())
    assert entries[other]["tied_with_best"] == (paired.pvalue >= 0.05)
    interval = stats.ttest_1samp(losses[other], 0).confidence_interval()
    assert (own["low"], own["high"]) == pytest.approx(interval)
    assert entries[best]["gap"]["mean"] == pytest.approx(losses[best].mean() - 0.1)


def test_a_missing_cell_does_not_bias_an_effect():
    # l1 adds 0.5 and l2 adds 0.1. Averaging over what is left would make l2 look helpful.
    analysis = analyse(
        {"penalty.l1": [0, 1], "penalty.l2": [0, 1]}, [[0.3], [0.4], [0.8], [np.nan]]
    )
    means = [[level["val_loss"]["mean"] for level in e["levels"]] for e in analysis["effects"]]
    assert means == [[0.3, 0.8], [0.3, 0.4]]
    assert "one seed" in analysis["verdict"] and "1 of 4" in analysis["verdict"]
