"""The SVM beside oneDAL (scikit-learn-intelex) and LIBSVM (scikit-learn's build of it)."""

import argparse
import gzip
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import sklearn.metrics.pairwise
import sklearn.preprocessing
import sklearn.svm
import sklearnex.svm

from bridge import Array, Reckon, ReckonSvm
from shapes import FASHION_MNIST, Shapes
from timing import milliseconds, print_header, print_row, race

TEST_ROWS = 10_000
PEER_CACHE_MB = 2000
Data = tuple[Any, Array]


@dataclass
class Case:
    name: str
    make: Callable[[], Data]  # The training rows, and then TEST_ROWS more.
    settings: dict[str, Any] = field(default_factory=dict)  # As scikit-learn names them.


def fashion(rows: int, two_classes: bool, jitter: float = 0) -> Data:
    """`jitter` takes the pixels off their grid of 256 levels."""
    pixels = np.frombuffer(gzip.decompress(FASHION_MNIST.read_bytes()), np.uint8, offset=16)
    label_file = FASHION_MNIST.with_name("train-labels-idx1-ubyte.gz")
    labels = np.frombuffer(gzip.decompress(label_file.read_bytes()), np.uint8, offset=8)
    cells = pixels.reshape(-1, 784)[: rows + TEST_ROWS] / np.float32(255)
    if jitter:
        cells += np.float32(jitter) * np.random.default_rng(0).random(cells.shape, np.float32)
    return cells, (labels % 2 if two_classes else labels)[: rows + TEST_ROWS].astype(np.float64)


def text(shapes: Shapes, rows: int, words: int = 50_000, length: int = 100) -> Data:
    """Unit tf-idf rows of Zipf words, of which a tenth lean toward the row's class."""
    random = shapes.random()
    rows += TEST_ROWS
    labels = random.integers(2, size=rows)
    drawn = (words ** random.random((rows, length))).astype(np.int32) - 1
    leaning = random.random(drawn.shape) < 0.1
    drawn = np.where(leaning, drawn // 2 * 2 + labels[:, None], drawn).astype(np.int32)
    offsets = np.arange(0, drawn.size + 1, length, dtype=np.int32)
    counts = scipy.sparse.csr_matrix((np.ones(drawn.size), drawn.ravel(), offsets), (rows, words))
    counts.sum_duplicates()
    counts.data *= np.log(rows / np.bincount(counts.indices)[counts.indices]) + 1
    return sklearn.preprocessing.normalize(counts), labels.astype(np.float64)


def cases(shapes: Shapes) -> Iterator[Case]:
    about = shapes.about
    if FASHION_MNIST.exists():
        rbf = {"C": 10, "gamma": 0.01}
        n = about(20_000)
        yield Case(f"pixels {n} x 784, 2 classes", partial(fashion, n, True), rbf)
        yield Case(f"wide {n} x 784, 2 classes", partial(fashion, n, True, 0.01), rbf)
        yield Case(f"pixels {n} x 784, 10 classes", partial(fashion, n, False), rbf)
    clouds: list[tuple[str, int, int, int, float, dict[str, Any]]] = [
        ("narrow", 60_000, 8, 2, 1.0, {"C": 1, "gamma": 0.125}),
        ("medium", 30_000, 64, 10, 2.0, {"C": 1, "gamma": 0.004}),
        ("narrow", 20_000, 16, 26, 0.7, {"C": 10, "gamma": 0.05}),
        ("cubic", 20_000, 32, 2, 1.5, {"kernel": "poly", "C": 1, "gamma": 0.01, "coef0": 1}),
    ]
    for kind, rows, columns, classes, spread, settings in clouds:
        n, d = about(rows), about(columns)
        make = partial(shapes.mixture, n + TEST_ROWS, d, classes, spread)
        yield Case(f"{kind} {n} x {d}, {classes} classes", make, settings)
    n = about(15_000)
    yield Case(f"sparse text {n} x 50000", partial(text, shapes, n), {"C": 1, "gamma": 1})


def objective(model: Any) -> float:  # noqa: ANN401
    """A peer's dual objective, in double, summed over the pairs of classes."""
    vectors = model.support_vectors_.astype(np.float64)
    betas = scipy.sparse.csr_matrix(model.dual_coef_).toarray().astype(np.float64)
    ends = np.cumsum(model.n_support_) if len(betas) > 1 else np.array([0, betas.shape[1]])
    parts = [slice(*bounds) for bounds in zip([0, *ends], ends, strict=False)]
    kernel = partial(
        sklearn.metrics.pairwise.pairwise_kernels,
        metric=model.kernel,
        filter_params=True,
        gamma=model.gamma,
        coef0=model.coef0,
        degree=3,
    )
    total = 0.0
    for b, second in enumerate(parts):
        for a, first in enumerate(parts[:b]):
            beta = np.zeros(betas.shape[1])
            beta[first], beta[second] = betas[b - 1, first], betas[a, second]
            used = np.flatnonzero(beta)
            rows = vectors[used]
            for piece in np.array_split(used, 1 + len(used) // 256):
                total += beta[piece] @ kernel(vectors[piece], rows) @ beta[used] / 2
            total -= np.abs(beta).sum()
    return total


def race_case(reckon: Reckon, case: Case, options: argparse.Namespace) -> tuple[float, float]:
    cells, labels = case.make()
    # A tied vote goes to the class that comes first in the data here, and to the lowest in theirs.
    _, firsts, classes = np.unique(labels, return_index=True, return_inverse=True)
    labels = firsts.argsort().argsort()[classes].astype(np.float64)
    rows, tests = cells[:-TEST_ROWS], cells[-TEST_ROWS:]
    makers: dict[str, Callable[[], Any]] = {
        "reckon": partial(ReckonSvm, reckon, case.settings),
        "oneDAL": partial(sklearnex.svm.SVC, cache_size=PEER_CACHE_MB, **case.settings),
    }
    if options.libsvm:
        makers["LIBSVM"] = partial(sklearn.svm.SVC, cache_size=PEER_CACHE_MB, **case.settings)

    def fit(make: Callable[[], Any]) -> object:
        return make().fit(rows, labels[:-TEST_ROWS])

    models: dict[str, Any]
    training, models = race({n: partial(fit, make) for n, make in makers.items()}, options.rounds)
    predictors = {name: partial(model.predict, tests) for name, model in models.items()}
    predicting, predictions = race(predictors, options.rounds)
    peer = min(list(makers)[1:], key=training.__getitem__)
    row, ratios = [case.name], []
    for seconds in (training, predicting):
        ours, *theirs = seconds.values()
        ratios.append(min(theirs) / ours)
        row += [*map(milliseconds, seconds.values()), f"{ratios[-1]:.1f}x"]
    excess = 1 - models["reckon"].objective.value / objective(models[peer])
    print_row([*row, f"{excess:+.0e}", (predictions["reckon"] != predictions[peer]).sum()])
    return ratios[0], ratios[1]


def race_svms(reckon: Reckon, shapes: Shapes, options: argparse.Namespace) -> list[list[float]]:
    """Returns the ratios for training and for prediction."""
    peers = ["oneDAL", *["LIBSVM"] * options.libsvm, "ratio"]
    print_header("SVM, ms", "train", *peers, "predict", *peers, "objective", "other labels")
    chosen = [case for case in cases(shapes) if re.search(options.only, case.name)]
    ratios = [race_case(reckon, case, options) for case in chosen]
    return [list(column) for column in zip(*ratios, strict=True)]
