import collections
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.grid import GRID
from imdb_jax.models import compilation, padding
from imdb_jax.sweeps import grid, planning
from tests.reviews import small_config
from tests.sweeps.helpers import sweep


def trials_of(vary, seeds, config="baseline"):
    settings = grid.Space(config, [vary]).settings(seeds)
    return [trial for setting in settings for trial in setting.repeats(seeds)]


@pytest.mark.cpu
def test_stacks_respect_the_memory_budget(monkeypatch):
    configs = [small_config({"penalty.l2": n / 100, "seed": n % 2}) for n in range(12)]
    assert {len(cohort) for cohort in planning.plan_cohorts(configs)[0]} == {1}
    monkeypatch.setenv("IMDB_JAX_XLA", "1")
    assert [len(cohort) for cohort in planning.plan_cohorts(configs)[0]] == [6, 6]
    monkeypatch.setattr(planning.machine, "cores", lambda: 1)
    room = 9 * planning.trial_bytes(configs[0])
    monkeypatch.setattr(planning.machine, "memory_bytes", lambda: room)
    assert [len(cohort) for cohort in planning.plan_cohorts(configs)[0]] == [4, 4, 2, 2]


def test_eight_shards_of_the_grid_share_out_whole_cohorts_and_shapes(monkeypatch):
    monkeypatch.setenv("IMDB_JAX_XLA", "1")
    monkeypatch.setattr(planning.machine, "memory_bytes", lambda: 2**36)
    trials = trials_of(GRID, 3)
    shards = [planning.shard(trials, index, 8) for index in range(8)]
    cohorts = [planning.plan_cohorts(shard)[0] for shard in shards]
    # Folds leave the stacks as wide as they were: all 18 settings of one shape.
    assert [len(cohort) for own in cohorts for cohort in own] == [18] * 54
    shapes = [{(c.model.hidden, c.train.batch_size) for c in shard} for shard in shards]
    assert sum(map(len, shapes)) <= 18 + 7
    costs = [sum(map(planning._cost, own)) for own in cohorts]
    assert max(costs) < 1.25 * sum(costs) / 8


@given(st.integers(1, 4), st.integers(1, 3), st.integers(1, 14))
def test_every_trial_is_in_one_shard_and_no_shard_idles(widths, seeds, count):
    vary = {"model.hidden": [(4**n,) for n in range(widths)], "penalty.l2": [0, 0.1]}
    trials = trials_of(vary, seeds, small_config())
    shards = [planning.shard(trials, index, count) for index in range(count)]
    assert collections.Counter(itertools.chain(*shards)) == collections.Counter(trials)
    assert sum(map(bool, shards)) == min(count, len(trials))


@pytest.mark.slow
@pytest.mark.usefixtures("no_pages")
def test_each_shard_compiles_only_its_own_shape(tmp_path, small, monkeypatch):
    monkeypatch.setenv("IMDB_JAX_XLA", "1")
    monkeypatch.setattr(padding, "_rooms", [])  # as in a new process
    compiled, original = [], compilation._Compiled.__init__

    def counting(self, program, function, *rest, **named):
        if function.__name__ == "cohort_epoch":
            compiled.append(program.config.optimizer.name)
        original(self, program, function, *rest, **named)

    monkeypatch.setattr(compilation._Compiled, "__init__", counting)
    vary = {"optimizer.name": ["adam", "sgd"], "penalty.l2": [0, 0.01, 0.1]}
    for index, name in enumerate(vary["optimizer.name"]):
        compiled.clear()
        changes = small | {"backend": "jax", "model.hidden": (7,)}
        sweep(tmp_path, changes, vary, seeds=3, shard=(index, 2))
        assert compiled == [name]


def test_folds_on_both_sides_of_a_rounding_step_get_the_same_room():
    for first in range(600_000, 700_000, 1_000):
        padding._rooms.clear()
        assert len({padding.room_for(int(first * share)) for share in (1, 0.97, 1.03)}) == 1
