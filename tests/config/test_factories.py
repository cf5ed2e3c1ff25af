import functools
import subprocess
import sys

import numpy as np
import pytest
from flax import nnx
from optax import adam

import imdb_jax
from imdb_jax import UserError, load_config
from imdb_jax.config import factories
from imdb_jax.config.loading import resolve
from tests.reviews import environment


def above(config, threshold=0.0):
    return lambda logits, labels: float((logits > threshold).mean())


def constant(value):
    return lambda config: lambda logits, labels: float(np.sum(value))


class Constant:
    def __init__(self, value):
        self.value = value

    def __call__(self, config):
        return lambda logits, labels: self.value


def python(script, folder):
    line = [sys.executable, "-c", script]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, env=environment())
    return done.stdout + done.stderr


def write(folder, **texts):
    for name, text in texts.items():
        path = folder / f"{name.replace('__', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.mark.parametrize("function", [above, constant(1), functools.partial(above), Constant(1)])
def test_a_function_serves_as_a_name_does(function):
    config = load_config()
    config.train.loss = function
    overrides = {"penalty.factory": function, "train.metrics": [function]}
    resolved = resolve(config, overrides)
    for name in (resolved.train.loss, resolved.penalty.factory, *resolved.train.metrics):
        assert factories.find(name) is function


@pytest.mark.parametrize(
    "make",
    [
        constant,
        Constant,
        lambda value: Constant(value).__call__,
        lambda value: constant(np.r_[np.zeros(2000), value, np.zeros(2000)]),
        lambda value: functools.partial(above, threshold=value),
    ],
)
def test_functions_are_told_apart_by_the_values_that_they_hold(make):
    one, again, two = (factories.reference_to(make(value)) for value in (1, 1, 2))
    assert one == again != two


@pytest.mark.parametrize(
    ("field", "function"),
    [("train.loss", lambda logits, labels: 0), ("model.factory", above), ("optimizer.name", adam)],
)
def test_the_piece_itself_is_told_from_its_factory(field, function):
    with pytest.raises(UserError, match=rf"{field} takes a function of \(config"):
        load_config(None, {field: function})


def test_a_run_notices_another_closure_and_predicts_without_it(tmp_path, small):
    def train(value):
        overrides = small | {"train.metrics": constant(value)}
        return imdb_jax.train("baseline", tmp_path, overrides=overrides, quiet=True)

    assert train(7).history[0]["val_lambda"] == train(7).history[0]["val_lambda"] == 7
    with pytest.raises(UserError, match="another run"):
        train(8)
    script = "import imdb_jax; print(len(imdb_jax.predict(imdb_jax.load_model('.'), ['a', 'b'])))"
    assert python(script, tmp_path) == "2\n"


def test_a_script_finds_its_own_class_again_until_it_is_changed(tmp_path):
    script = (
        "from imdb_jax.config import factories\n"
        "WIDTH = 4\n"
        "class Net:\n"
        "    def size(self): return WIDTH if 'a' in {'a', 'b', 'c'} else 0\n"
    )
    name = python(script + "print(factories.reference_to(Net))", tmp_path).strip()
    find = f"print(factories.find({name!r})().size())"
    assert python("# a comment\n" + script + find, tmp_path) == "4\n"
    assert "Cannot find the code of Net" in python(script.replace("4", "5") + find, tmp_path)


CONFIG = """
from imdb_jax import load_config
{}
def get_config():
    return load_config(None, {{"train.loss": loss, "seed": loss(None)}})
"""


@pytest.mark.parametrize(
    "line",
    [
        "from helper import loss",
        "from .helper import loss",
        "import helper; loss = helper.loss",
        "def loss(config): import helper; return helper.loss(config)",
        "from lib.inner import loss",
        "import lib.inner; loss = lib.inner.loss",
    ],
)
def test_a_config_imports_its_own_sibling_and_sees_edits(tmp_path, line):
    sources = set()
    for folder, seed in (("a", 1), ("b", 2), ("a", 3)):
        write(
            tmp_path / folder,
            mine=CONFIG.format(line),
            helper="from numbers_ import SEED\ndef loss(config): return SEED",
            lib__inner="import helper\ndef loss(config): return helper.loss(config)",
            numbers_=f"SEED = {seed}",
        )
        config = resolve(tmp_path / folder / "mine.py")
        assert config.seed == factories.find(config.train.loss)(None) == seed
        sources.add(factories.source(config.train.loss))
    assert len(sources) == 3 and "helper" not in sys.modules


def test_a_sibling_hides_no_library(tmp_path):
    line = "import numpy, json\ndef loss(config): return int(numpy.sqrt(json.loads('9')))"
    write(tmp_path, numpy=CONFIG.format(line), json="raise SystemExit")
    assert resolve(tmp_path / "numpy.py").seed == 3


def test_a_fault_in_a_sibling_gives_its_line(tmp_path):
    write(tmp_path, mine=CONFIG.format("from helper import loss"), helper="\nloss = 1 / 0")
    with pytest.raises(UserError, match=r"helper\.py, line 2: ZeroDivisionError"):
        resolve(tmp_path / "mine.py")


@pytest.mark.parametrize("where", ["{}/own_net.py", "own_net"])
def test_stored_source_needs_none_of_its_files(tmp_path, monkeypatch, where):
    write(tmp_path, own_net="def size(): from own_size import SIZE; return SIZE", own_size="SIZE=5")
    monkeypatch.syspath_prepend(tmp_path)
    reference = f"{where.format(tmp_path)}:size"
    stored = factories.source_to_store(reference)
    (tmp_path / "own_net.py").unlink()
    write(tmp_path, own_size="SIZE = 6")
    assert factories.find_in_source(reference, stored)() == 5


def test_a_config_file_s_nameless_model_is_found_by_another_process(tmp_path):
    mine = (
        "from imdb_jax import load_config\n"
        "def get_config(width):\n"
        "    config = load_config()\n"
        "    config.model.factory = lambda config, features, rngs: width\n"
        "    return config\n"
    )
    write(tmp_path, mine=mine)
    name = resolve(f"{tmp_path}/mine.py:a:(b)").model.factory
    stored = factories.source_to_store(name)
    (tmp_path / "mine.py").unlink()
    script = (
        "from imdb_jax.config import factories\n"
        f"print(factories.find_in_source({name!r}, {stored!r})(1, 2, 3))"
    )
    assert python(script, tmp_path) == "a:(b)\n"


def test_a_factory_s_file_may_move_but_not_change(tmp_path, small):
    def train(folder, value):
        write(tmp_path / folder, own=f"def metric(config): return lambda logits, labels: {value}")
        overrides = small | {"train.metrics": f"{tmp_path / folder}/own.py:metric"}
        return imdb_jax.train("baseline", tmp_path / "run", overrides=overrides, quiet=True)

    assert train("here", 1).history == train("there", 1).history
    with pytest.raises(UserError, match="metric: changed"):
        train("there", 2)


NET = """
from flax import nnx
class Net(nnx.Module):
    def __init__(self, config, features, rngs):
        from sizes import OUTPUTS
        self.output = nnx.Linear(features, OUTPUTS, rngs=rngs)
    def __call__(self, x):
        return self.output(x)
"""
SCRIPT = """
import functools, imdb_jax, optax
from nets import Net
texts = [f"{word} film {n}" for n in range(50) for word in ("poor", "fine")]
own = {
    "optimizer.name": lambda config: optax.lion(config.optimizer.learning_rate),
    "train.loss": lambda config: optax.sigmoid_focal_loss,
    "optimizer.learning_rate": 0.1,
}
for name, model in (("imported", Net), ("nameless", functools.partial(Net))):
    overrides = own | {"model.factory": model}
    imdb_jax.train("baseline", name, overrides=overrides, texts=texts, labels=["no", "yes"] * 50)
"""


@pytest.mark.slow
def test_a_script_s_model_opens_elsewhere_or_says_why_not(tmp_path):
    write(tmp_path, nets=NET, sizes="OUTPUTS = 1")
    assert "Traceback" not in python(SCRIPT, tmp_path)
    for name in ("nets.py", "sizes.py"):
        (tmp_path / name).unlink()
    model = imdb_jax.load_model(tmp_path / "imported", trust_code=True)
    assert [answer.label for answer in imdb_jax.predict(model, ["poor", "fine"])] == ["no", "yes"]
    with pytest.raises(UserError, match="Cannot find the code of Net"):
        imdb_jax.load_model(tmp_path / "nameless", trust_code=True)


def test_a_flax_class_is_asked_for_its_own_parameters():
    class Net(nnx.Module):
        def __init__(self, config, features, rngs, outputs, width=4): ...

    for factory in (Net, functools.partial(Net, width=8)):
        assert factories.asked_for(factory, outputs=3) == {"outputs": 3}
    with pytest.raises(UserError, match="takes a function of"):
        imdb_jax.load_config(overrides={"model.factory": imdb_jax.MLP})


def test_cells_that_define_one_name_again_give_other_factories():
    cell = {"__name__": "__main__"}
    references = []
    for code in (
        "K = 1\ndef f(c): return K",
        "K = 2",
        "def f(c): return -K",
        "f = lambda c: K + 1",
    ):
        exec(code, cell)
        references.append(factories.reference_to(cell["f"]))
    assert len(set(references)) == 4
