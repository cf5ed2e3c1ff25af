import csv
import json
import socket
import subprocess

import pytest

import imdb_jax
from imdb_jax import UserError
from imdb_jax.config.loading import shipped
from imdb_jax.main import main
from imdb_jax.storage.run_folder import read_run
from imdb_jax.sweeps import grid
from tests.reviews import command, environment, run_command, small_config, write_reviews
from tests.sweeps.helpers import VARY, losses, results, stamps, sweep


def test_trials_equal_single_runs_and_only_the_winner_is_tested(tmp_path, small):
    small |= {"data.test": write_reviews(tmp_path / "test.csv", seed=4)}
    summary = sweep(tmp_path / "s", small).summary
    rows = results(tmp_path / "s")
    assert len(rows) == 8 and not [name for name in rows[0] if "test" in name]
    assert list(rows[0])[:8] == [
        *VARY,
        "seed",
        "status",
        "epochs",
        "best_epoch",
        "val_loss",
        "val_accuracy",
    ]
    last = {name: rows[-1][name] for name in (*VARY, "seed", "data.fold")}
    alone = imdb_jax.train("baseline", tmp_path / "alone", overrides=small | last, quiet=True)
    assert float(rows[-1]["val_loss"]) == min(row["val_loss"] for row in alone.history)

    means = [sum(float(row["score"]) for row in rows[i : i + 2]) for i in range(0, 8, 2)]
    winner, best = means.index(min(means)), read_run(tmp_path / "s" / "best")
    assert summary["settings"][winner]["rank"] == 1
    assert min(row["val_loss"] for row in best.history) == losses(tmp_path / "s")[2 * winner]
    assert summary["winner"]["test"] == best.metrics["test"] is not None


def test_a_rerun_trains_only_what_is_missing(tmp_path, small):
    sweep(tmp_path, small, {"optimizer.learning_rate": [1e-5]})
    before = stamps(tmp_path)
    sweep(tmp_path, small, {"optimizer.learning_rate": [1e-5, 0.01]}, seeds=3)
    assert len(stamps(tmp_path)) == 6 and before.items() <= stamps(tmp_path).items()
    assert read_run(tmp_path / "best").config.optimizer.learning_rate == 0.01
    assert read_run(tmp_path / "best-1").config.optimizer.learning_rate == 1e-5

    expected = losses(tmp_path)
    next((tmp_path / "trials").iterdir()).write_text("{")
    sweep(tmp_path, small, {"optimizer.learning_rate": [1e-5, 0.01]}, seeds=3)
    assert losses(tmp_path) == expected


@pytest.mark.usefixtures("no_pages")
def test_another_config_or_other_data_is_refused(tmp_path, small):
    small |= {"data.source": write_reviews(tmp_path / "data.csv")}
    sweep(tmp_path / "s", small, seeds=1)
    with pytest.raises(UserError, match=r"train\.epochs: 3 -> 4"):
        sweep(tmp_path / "s", small | {"train.epochs": 4})
    with pytest.raises(UserError, match="not a run folder"):
        imdb_jax.train("baseline", tmp_path / "s", overrides=small)
    write_reviews(tmp_path / "data.csv", seed=1)
    with pytest.raises(UserError, match=r"rows .*changed"):
        sweep(tmp_path / "s", small)


@pytest.mark.usefixtures("no_pages")
def test_a_diverged_trial_is_marked_and_never_ranked(tmp_path, small):
    result = sweep(tmp_path / "a", small, {"optimizer.learning_rate": [1e30, 0.01]})
    assert [row["status"] for row in results(tmp_path / "a")] == ["diverged"] * 2 + ["finished"] * 2
    assert [entry["rank"] for entry in result.summary["settings"]] == [None, 1]
    assert "The control diverged" in str(result.rerank(against="1e30"))
    assert "Every setting diverged" in str(
        sweep(tmp_path / "b", small, {"optimizer.learning_rate": [1e30]})
    )


@pytest.mark.usefixtures("no_pages")
def test_the_verdict_says_when_a_comparison_is_hollow(tmp_path, small):
    assert "trained identically" in str(
        sweep(tmp_path / "a", small, {"train.plateau_factor": [0.1, 0.5]})
    )
    assert "different validation rows" in str(
        sweep(tmp_path / "b", small, {"data.split_seed": [0, 1]})
    )


@pytest.mark.usefixtures("no_pages")
def test_a_sweep_that_never_began_blocks_no_other(tmp_path, small):
    with pytest.raises(UserError, match="reserved ids"):
        sweep(tmp_path, small | {"features.vocab_size": 2})
    assert sweep(tmp_path, small, seeds=1).summary


@pytest.mark.usefixtures("no_pages")
def test_a_search_skips_impossible_combinations(tmp_path, small):
    space = {"model.hidden": [(), (4,)], "model.dropout": ["0.1..0.5"]}
    settings = sweep(tmp_path, small, space, seeds=1, trials=5).summary["settings"]
    assert [entry["values"]["model.hidden"] for entry in settings] == ["(4)"] * 5


def test_shards_add_up_to_the_whole(tmp_path, small):
    sweep(tmp_path / "whole", small)
    assert sweep(tmp_path / "parts", small, shard=(1, 2)).summary is None
    assert 3 <= len(results(tmp_path / "parts")) <= 5
    assert sweep(tmp_path / "parts", small, shard=(0, 2)).summary["winner"]
    assert losses(tmp_path / "parts") == losses(tmp_path / "whole")


def test_a_search_keeps_its_budget_and_resumes(tmp_path, small):
    space = {"optimizer.learning_rate": ["1e-6..1e-1"], "model.hidden": [(4,), (8,)]}
    summary = sweep(tmp_path, small, space, seeds=1, trials=12).summary
    assert len(summary["settings"]) == 12
    assert read_run(tmp_path / "best").config.optimizer.learning_rate > 1e-3
    before = stamps(tmp_path)
    sweep(tmp_path, small, space, seeds=1, trials=14)
    assert len(stamps(tmp_path)) == 14 and before.items() <= stamps(tmp_path).items()


@pytest.mark.usefixtures("no_pages")
@pytest.mark.parametrize(("usual", "kind"), [(0.2, float), (3, int)])
def test_an_options_own_type_decides_what_a_range_holds(tmp_path, small, usual, kind):
    config = imdb_jax.load_config("baseline")
    config.options.radius = usual
    small |= {"train.epochs": 1}
    result = sweep(tmp_path, small, {"options.radius": ["0..1"]}, config, seeds=1, trials=4)
    tried = [row["options.radius"] for row in result.settings]
    assert {type(value) for value in tried} == {kind}
    assert len(tried) == {float: 4, int: 2}[kind]


@pytest.mark.usefixtures("no_pages")
def test_a_search_ends_when_time_or_settings_run_out(tmp_path, small):
    assert (
        len(
            sweep(tmp_path / "a", small, {"penalty.l2": ["0..1"]}, minutes=1e-9).summary["settings"]
        )
        == 8
    )
    assert len(sweep(tmp_path / "b", small, minutes=60).summary["settings"]) == 4


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"seed": [1, 2]}, "use --seeds"),
        ({"model.dropout": [0.5, 1]}, "below 1"),
        ({"model.dropout": []}, "one or more"),
        ({"model.dropout": ["0..0.5"]}, "needs --trials"),
        ({"optimizer.momentum": [0, 0.9]}, "With optimizer.momentum=0.9"),
        ({"model.droput": [0]}, "Did you mean"),
        (
            {name: range(100) for name in ("penalty.l1", "penalty.l2", "data.split_seed")},
            "2,000,000 trials",
        ),
    ],
)
def test_bad_grids_are_refused_before_any_work(tmp_path, small, vary, message):
    with pytest.raises(UserError, match=message):
        sweep(tmp_path / "s", small, vary)
    assert not (tmp_path / "s").exists()


def test_grids_from_flags_and_files(tmp_path):
    (tmp_path / "g.json").write_text(json.dumps([{"penalty.l1": [1]}, {"penalty.l2": [2, 3]}]))
    grids = grid.parse_grids(["model.hidden=(16,16), [4],()", str(tmp_path / "g.json")])
    settings = grid.Space(small_config(), grids).settings(1)
    assert len(settings) == 9
    assert {setting.config.model.hidden for setting in settings} == {(16, 16), (4,), ()}


def test_a_trial_is_the_same_alone_on_four_devices_and_across_two_processes(tmp_path, small):
    small |= {"backend": "jax"}
    sweep(tmp_path / "alone", small, {"model.dropout": [0, 0.1, 0.2, 0.3, 0.4]}, seeds=1)
    words = ["sweep", "--vary", "model.dropout=0,.1,.2,.3,.4", "--seeds", 1]
    words += [f"--config.{name}={value}" for name, value in small.items()]

    four = run_command(
        *words, "--workdir", tmp_path / "four", IMDB_JAX_XLA="1", JAX_NUM_CPU_DEVICES="4"
    )
    assert four.returncode == 0, four.stderr

    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    hosts = [
        subprocess.Popen(
            command(
                *words,
                "--workdir",
                tmp_path / f"host{n}",
                "--distributed",
                address,
                "--shard",
                f"{n}/2",
            ),
            env=environment(IMDB_JAX_XLA="1"),
        )
        for n in (0, 1)
    ]
    assert [host.wait(timeout=200) for host in hosts] == [0, 0]
    assert 0 < len(results(tmp_path / "host1")) < 5
    for name in ("four", "host0"):
        assert losses(tmp_path / name) == pytest.approx(losses(tmp_path / "alone"), abs=1e-4)
        assert (tmp_path / name / "best" / "model.safetensors").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped("experiments"))
def test_every_experiment_ends_in_a_table_and_figures(tmp_path, reviews_csv, name, capsys):
    quick = [
        f"--config.data.source={reviews_csv}",
        "--config.train.epochs=2",
        f"--config.backend={'jax' if 'regulariz' in name else 'numpy'}",  # those have own steps
    ]
    assert main(["experiment", name, "--workdir", str(tmp_path), "--seeds", "2", *quick]) == 0
    assert "±" in capsys.readouterr().out
    assert (tmp_path / "report.html").exists() and list((tmp_path / "figures").glob("*.svg"))


@pytest.mark.slow
def test_one_run_of_the_tutorials_neither_agrees_nor_disagrees(tmp_path, reviews_csv, capsys):
    quick = [f"--config.data.source={reviews_csv}", "--config.train.epochs=1"]
    words = ["experiment", "tutorials", "--workdir", str(tmp_path), "--config.backend=numpy"]
    assert main([*words, "--seeds", "1", *quick]) == 0
    assert "One run can neither agree nor disagree" in capsys.readouterr().out
    with (tmp_path / "published.csv").open() as file:
        assert {row["agrees"] for row in csv.DictReader(file)} == {"one run", "unknown"}
