"""The same network, weights and rows in each library. Each trains, then names its device."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from imdb_jax.baseline import network
from imdb_jax.config.fields import override
from imdb_jax.config.loading import resolve
from imdb_jax.config.schema import Config
from imdb_jax.data.dataset import load_dataset
from imdb_jax.features.sparse_rows import SparseRows
from imdb_jax.scoring import metrics
from imdb_jax.training.arrays import TrainingData, training_data
from imdb_jax.training.loop import make_engine, train_epochs
from imdb_jax.training.trial import Trial

# Called with the validation loss at the end of each epoch. It answers whether to go on.
Report = Callable[[float], bool]

_MOST_DENSE_CELLS = 10**9


class Unsuited(Exception):
    """The contender cannot run this row, or on this device. Its library's others stand for it."""


def load(changes: dict) -> tuple[Config, TrainingData]:
    config = resolve("baseline", changes)
    dataset = load_dataset(config.data)
    return config, training_data(config.features, dataset)


def fill_cache(changes: dict) -> None:
    load(changes)


def ours(config: Config, problem: TrainingData, report: Report) -> str:
    engine, trial = make_engine([config], problem), Trial(config)
    for _ in train_epochs(engine, [trial], problem):
        if not report(trial.history[-1]["val_loss"]):
            break
    return engine.device


def ours_with_adam(config: Config, problem: TrainingData, report: Report) -> str:
    return ours(override(config, {"optimizer.name": "adam"}), problem, report)


def ours_in_numpy(config: Config, problem: TrainingData, report: Report) -> str:
    return ours(override(config, {"backend": "numpy"}), problem, report)


def scikit_learn(config: Config, problem: TrainingData, report: Report) -> str:
    from sklearn.neural_network import MLPClassifier

    x, held_out = _csr(problem.train.rows), _csr(problem.validation.rows)
    model = MLPClassifier(
        config.model.hidden, batch_size=config.train.batch_size, alpha=0, epsilon=1e-7
    )
    y = problem.train.labels.astype(int)
    model.partial_fit(x[:1], y[:1], classes=[0, 1])  # builds the layers
    del model._optimizer
    model.coefs_, model.intercepts_ = (
        list(part) for part in zip(*_layers(config, problem), strict=True)
    )

    def epoch() -> float:
        p = np.clip(model.partial_fit(x, y).predict_proba(held_out), 1e-7, 1)
        logits = np.log(p[:, 1] / p[:, 0])
        return float(metrics.cross_entropies(logits, problem.validation.labels).mean())

    while report(epoch()):
        pass
    return "cpu"


def torch_bag(config: Config, problem: TrainingData, report: Report) -> str:
    import torch

    def inputs(rows: SparseRows, device: str) -> Callable:
        starts, columns = (torch.tensor(a, device=device) for a in (rows.starts, rows.columns))
        lengths = starts.diff()

        def batches(order: Any, size: int) -> Any:
            # Shuffling once per epoch leaves each step only slices to take.
            ends = lengths[order].cumsum(0, dtype=torch.int32)
            firsts = ends - lengths[order]
            shifts = torch.repeat_interleave(starts[order] - firsts, lengths[order])
            shuffled = columns[shifts + torch.arange(len(shifts), device=device, dtype=torch.int32)]
            cuts = itertools.pairwise([*firsts[::size].tolist(), len(shuffled)])
            for offsets, (first, last) in zip(firsts.split(size), cuts, strict=True):
                yield shuffled[first:last], offsets - first

        return batches

    def product(batch: Any, kernel: Any) -> Any:
        return torch.nn.functional.embedding_bag(batch[0], kernel, batch[1], mode="sum")

    return _torch(config, problem, inputs, product, report)


def torch_dense(
    config: Config, problem: TrainingData, report: Report, *, graphed: bool = False
) -> str:
    import torch

    def inputs(rows: SparseRows, device: str) -> Callable:
        x = torch.from_numpy(_dense(rows)).to(device)
        return lambda order, size: (x.index_select(0, batch) for batch in order.split(size))

    return _torch(config, problem, inputs, torch.matmul, report, graphed=graphed)


def torch_graph(config: Config, problem: TrainingData, report: Report) -> str:
    """Dense, with the whole epoch captured as one CUDA graph: no Python between its kernels."""
    import torch

    if not torch.cuda.is_available():
        raise Unsuited
    return torch_dense(config, problem, report, graphed=True)


def _torch(
    config: Config,
    problem: TrainingData,
    inputs: Callable,
    product: Callable,
    report: Report,
    *,
    graphed: bool = False,
) -> str:
    import torch

    torch.set_flush_denormal(True)
    device, size = "cuda" if torch.cuda.is_available() else "cpu", config.train.batch_size
    layers = [
        [torch.tensor(a, device=device, requires_grad=True) for a in layer]
        for layer in _layers(config, problem)
    ]
    optimizer = torch.optim.RMSprop(
        itertools.chain(*layers), 1e-3, alpha=0.9, eps=1e-7, foreach=True, capturable=graphed
    )
    (train, y), (validation, held_out_y) = (
        (inputs(split.rows, device), torch.tensor(split.labels, device=device).float())
        for split in (problem.train, problem.validation)
    )
    (held_out,) = validation(torch.arange(len(held_out_y), device=device), len(held_out_y))
    order = torch.arange(len(y), device=device)

    def loss(batch: Any, labels: Any) -> Any:
        z = product(batch, layers[0][0]) + layers[0][1]
        for kernel, bias in layers[1:]:
            z = torch.addmm(bias, z.relu(), kernel)
        return torch.nn.functional.binary_cross_entropy_with_logits(z[:, 0], labels)

    def epoch() -> Any:
        for batch, labels in zip(train(order, size), y[order].split(size), strict=True):
            optimizer.zero_grad()
            loss(batch, labels).backward()
            optimizer.step()
        with torch.no_grad():
            return loss(held_out, held_out_y)

    run = _replaying(epoch) if graphed else epoch
    while True:
        torch.randperm(len(y), out=order)
        if not report(run().item()):
            return torch.cuda.get_device_name() if device == "cuda" else device


def _replaying(function: Callable) -> Callable:
    """Runs `function` once as it is, which capture needs, and from then on as a CUDA graph."""
    import torch

    def results() -> Iterator[Any]:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            first = function()
        with torch.cuda.graph(graph, stream=stream):
            result = function()
        yield first
        while True:
            graph.replay()
            yield result

    return results().__next__


def keras_dense(config: Config, problem: TrainingData, report: Report) -> str:
    return _keras(config, problem, _dense, report)


def keras_sparse(config: Config, problem: TrainingData, report: Report) -> str:
    return _keras(config, problem, _csr, report)


def _keras(config: Config, problem: TrainingData, convert: Callable, report: Report) -> str:
    import keras

    x, held_out = convert(problem.train.rows), convert(problem.validation.rows)
    model = keras_model(config, x.shape[1], sparse=convert is _csr)
    model.set_weights(list(itertools.chain(*_layers(config, problem))))

    def on_epoch_end(_: int, logs: dict) -> None:
        model.stop_training = not report(logs["val_loss"])

    model.fit(
        x,
        problem.train.labels,
        config.train.batch_size,
        config.train.epochs,
        verbose=0,
        callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=on_epoch_end)],
        validation_data=(held_out, problem.validation.labels),
        validation_batch_size=512,
    )
    return keras.distribution.list_devices()[0].partition(":")[0]


def keras_model(config: Config, features: int, *, sparse: bool = False) -> Any:
    import keras

    hidden = [keras.layers.Dense(units, "relu") for units in config.model.hidden]
    model = keras.Sequential(
        [keras.Input((features,), sparse=sparse), *hidden, keras.layers.Dense(1, "sigmoid")]
    )
    model.compile("rmsprop", "binary_crossentropy", metrics=["accuracy"], steps_per_execution=10)
    return model


def _layers(config: Config, problem: TrainingData) -> list[tuple[np.ndarray, np.ndarray]]:
    weights = network.initial_weights(config.seed, problem.train.rows.width, config.model.hidden)
    return [
        (weights[f"{name}.kernel"], weights[f"{name}.bias"]) for name in network.layers_of(weights)
    ]


def _csr(rows: SparseRows) -> Any:
    from scipy import sparse

    return sparse.csr_matrix((rows.values, rows.columns, rows.starts), (len(rows), rows.width))


def _dense(rows: SparseRows) -> np.ndarray:
    if len(rows) * rows.width > _MOST_DENSE_CELLS:
        raise Unsuited
    return rows.dense()
