import math
import sys

import pytest
from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.context import RequestContext
from tensorboard.plugins import base_plugin
from tensorboard.plugins.hparams import backend_context, metadata

import imdb_jax
from imdb_jax.report import tensorboard
from imdb_jax.report.tensorboard import write_events
from tests.report.folders import make_history

HYPERPARAMETERS = {"model.hidden": (16, 16), "penalty.l2": 0.01, "train.refit": True, "seed": 3}


def test_tensorboard_reads_scalars_and_hyperparameters(tmp_path):
    history = make_history(4, val_f1=math.nan)
    write_events(tmp_path / "trial", history[:2], {"seed": 0})
    write_events(tmp_path / "trial", history, HYPERPARAMETERS)  # replaces the first

    runs = plugin_event_multiplexer.EventMultiplexer().AddRunsFromDirectory(str(tmp_path)).Reload()
    provider, request = data_provider.MultiplexerDataProvider(runs, str(tmp_path)), RequestContext()
    scalars = provider.read_scalars(
        request, experiment_id="", plugin_name="scalars", downsample=100
    )["trial"]
    assert set(scalars) == set(history[0]) - {"epoch"}
    for name, points in scalars.items():
        assert [point.step for point in points] == [1, 2, 3, 4]
        expected = [row[name] for row in history]
        assert [point.value for point in points] == pytest.approx(expected, nan_ok=True)

    dashboard = backend_context.Context(base_plugin.TBContext(data_provider=provider))
    content = dashboard.hparams_metadata(request, "")["trial"][metadata.SESSION_START_INFO_TAG]
    found = metadata.parse_session_start_info_plugin_data(content).hparams
    values = {name: getattr(cell, cell.WhichOneof("kind")) for name, cell in found.items()}
    assert values == HYPERPARAMETERS | {"model.hidden": "(16,16)"}


@pytest.mark.parametrize("watches_training", [False, True])
def test_a_running_tensorboard_shows_the_run_that_overwrites(
    tmp_path, small, monkeypatch, watches_training
):
    runs = plugin_event_multiplexer.EventMultiplexer()

    def look():
        runs.AddRunsFromDirectory(str(tmp_path)).Reload()

    def look_and_write(*arguments):
        look()
        write_events(*arguments)

    if watches_training:
        monkeypatch.setattr(tensorboard, "write_events", look_and_write)
    for seed, epochs in enumerate((4, 2, 3)):
        changes = small | {"seed": seed, "train.epochs": epochs}
        run = imdb_jax.train("baseline", tmp_path, overrides=changes, overwrite=True, quiet=True)
        look()
        shown = [event.tensor_proto.float_val[0] for event in runs.Tensors("tensorboard", "loss")]
        assert shown == pytest.approx([row["loss"] for row in run.history])
    assert len(list((tmp_path / "tensorboard").glob("events*"))) == 2


def test_without_tensorboard_it_says_so_and_goes_on(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "tensorboard.summary.writer.record_writer", None)
    write_events(tmp_path, make_history(1), {})
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert not list(tmp_path.iterdir())
