"""The user's files survive every verb, wherever they lie and whatever they are called."""

import shutil

import pytest

import imdb_jax
from imdb_jax import UserError
from imdb_jax.main import main
from imdb_jax.runs import workdir
from imdb_jax.storage import files, manifest
from tests.test_formats import DATA, STORED, config_of

MINE = '{"mine": true}'
ANOTHER = {"seed": 1, "train.checkpoint_seconds": 99}
OWN_NAMES = ["model.safetensors", "state.safetensors", "history.csv", "diagnostics.json"]
OWN_NAMES += ["metrics.json", "report.html", "config.json", "inputs.json"]


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(MINE)
    return [folder / name for name in names]


def intact(paths):
    return all(path.read_text() == MINE for path in paths)


def stored(tmp_path, name):
    return shutil.copytree(STORED / name, tmp_path / name)


def train(folder, like="run-numpy", overwrite=False, **overrides):
    config = config_of(STORED / like)
    return imdb_jax.train(config, folder, overrides=overrides, overwrite=overwrite, **DATA)


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("inputs", [MINE, ""])
def test_a_file_named_inputs_does_not_make_a_run(tmp_path, overwrite, inputs):
    mine = plant(tmp_path, "checkpoints/100/weights", "model.safetensors")
    (tmp_path / "inputs.json").write_text(inputs)
    with pytest.raises(UserError, match="not a run folder"):
        train(tmp_path, overwrite=overwrite)
    assert intact(mine) and (tmp_path / "inputs.json").read_text() == inputs


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("name", ["stopped-jax", "stopped-numpy", "run-numpy"])
def test_files_inside_our_folders_stay_where_they_are(tmp_path, name, overwrite):
    folder = stored(tmp_path, name)
    mine = plant(
        folder,
        *("checkpoints/a", "checkpoints/train/a", "checkpoints/train/99/a"),
        *("checkpoints/train/2/a", "checkpoints/train/2/d/a", "start/model.safetensors"),
        *("tensorboard/events.out.tfevents.1.host", "figures/loss.svg"),
        *(".replaced/a", ".notes.partial", ".lock"),
    )
    run = train(folder, name, overwrite, **(ANOTHER if overwrite else {}))
    assert intact(mine) and run.config.seed == overwrite
    left = {path for path in (folder / "checkpoints").rglob("*") if path.is_file()}
    assert left < set(mine)


@pytest.mark.parametrize("name", OWN_NAMES)
@pytest.mark.parametrize("state", ["stopped-numpy", "run-numpy"])
def test_a_users_file_under_one_of_our_names_stops_the_run_at_once(tmp_path, name, state):
    folder = stored(tmp_path, state)
    mine = plant(folder, name)
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    with pytest.raises(UserError, match=r"in the way|not a run folder"):
        train(folder, state, overwrite=state == "run-numpy")
    assert intact(mine) and all(path.read_bytes() == was for path, was in before.items())


def test_a_file_that_appears_during_an_overwrite_costs_nobody_theirs(tmp_path, monkeypatch):
    folder, make_room = stored(tmp_path, "run-numpy"), workdir._make_room
    model = (folder / "model.safetensors").read_bytes()
    with monkeypatch.context() as patch, pytest.raises(UserError, match="in the way"):
        patch.setattr(
            workdir, "_make_room", lambda *a: (make_room(*a), plant(folder, "model.safetensors"))
        )
        train(folder, overwrite=True, **ANOTHER)
    assert intact([(folder / "model.safetensors").rename(tmp_path / "mine")])
    assert train(folder).config.seed == 0
    assert (folder / "model.safetensors").read_bytes() == model


@pytest.mark.posix
@pytest.mark.parametrize("name", ["start", ".replaced", "checkpoints", "report.html"])
def test_links_are_not_followed(tmp_path, name):
    folder, other = stored(tmp_path, "run-numpy"), stored(tmp_path, "run-jax")
    before = sorted(other.iterdir())
    (folder / name).symlink_to(other)
    train(folder)
    with pytest.raises(UserError, match="in the way"):
        train(folder, overwrite=True)
    assert sorted(other.iterdir()) == before and (folder / name).is_symlink()


def test_copies_of_a_model_are_the_users(tmp_path):
    folder = stored(tmp_path, "run-numpy")
    copies = plant(folder, "start/model.safetensors", "checkpoints/train/kept", "kept.safetensors")
    for copy in copies:
        shutil.copy(folder / "model.safetensors", copy)
    train(folder, overwrite=True)
    assert all(copy.exists() for copy in copies)


def test_an_overwrite_leaves_nothing_of_the_old_run(tmp_path, small):
    imdb_jax.train("small_vocab_continued", tmp_path, overrides=small, quiet=True)
    assert (tmp_path / "start" / "model.safetensors").exists()
    train(tmp_path, overwrite=True)
    assert {path.name for path in tmp_path.iterdir()} <= {
        *OWN_NAMES,
        "tensorboard",
        ".lock",
        manifest.NAME,
    }


@pytest.mark.parametrize(
    "extension", ["svg", *(pytest.param(name, marks=pytest.mark.slow) for name in ("png", "pdf"))]
)
def test_a_report_replaces_its_own_figures_only(tmp_path, extension):
    folder = stored(tmp_path, "sweep")
    words = ["report", str(folder), "--figures", extension]
    assert main(words) == 0
    figures = sorted((folder / "figures").glob(f"*.{extension}"))
    assert all(map(files.is_ours, figures))
    mine = plant(folder / "figures", figures[0].name)
    assert main(words) == 2 and intact(mine)


def test_a_report_replaces_a_users_page_only_if_it_is_named(tmp_path):
    folder = stored(tmp_path, "sweep")
    mine = plant(folder, "report.html", "named.html")
    assert main(["report", str(folder)]) == 2 and intact(mine)
    assert main(["report", str(folder), "--output", str(mine[1])]) == 0
    assert "imdb_jax" in mine[1].read_text()


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_folder_without_a_manifest_keeps_its_files_when_it_gets_one(tmp_path, version):
    top = shutil.copytree(STORED.with_name(version), tmp_path / version)
    suffixes = (".json", ".csv", ".safetensors")
    paths = [path for path in top.glob("*/**/*.*") if path.suffix in suffixes]
    mine = plant(top / "run-numpy", "report.html", "mine.svg")
    assert all(map(files.is_ours, paths))
    for folder in {path.parent for path in paths}:
        files.write_text(folder / "new.txt", "new")
        assert (folder / manifest.NAME).exists()
    assert not any(map(files.is_ours, mine))
    assert len(paths) > 20 and [path for path in paths if not files.is_ours(path)] == []
