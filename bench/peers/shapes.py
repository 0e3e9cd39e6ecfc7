"""The inputs of the comparisons. Seed 0 gives the documented sizes; others also vary the sizes."""

import gzip
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bridge import Array

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")


@dataclass
class Clustering:
    name: str
    clusters: int
    make: Callable[[], list[Array]]  # The data sets, each of which is fitted.


@dataclass
class Model:
    """CSR rows for each state and action; a reward of -inf marks an unavailable action."""

    offsets: Array
    targets: Array
    probabilities: Array
    rewards: Array
    dense: bool = False


class Shapes:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.sizes = np.random.default_rng(seed)

    def about(self, size: int) -> int:
        return size if self.seed == 0 else max(2, round(size * 2 ** self.sizes.uniform(-0.8, 0.8)))

    def random(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, 1])

    def blobs(
        self, rows: int, columns: int, centers: int, spread: float, sets: int = 1
    ) -> list[Array]:
        random = self.random()
        return [
            random.uniform(-10, 10, (centers, columns)).astype(np.float32)[
                random.integers(centers, size=rows)
            ]
            + np.float32(spread) * random.standard_normal((rows, columns), np.float32)
            for _ in range(sets)
        ]

    def mixture(self, rows: int, columns: int, classes: int, spread: float) -> tuple[Array, Array]:
        """Rows and their labels: eight overlapping normal clouds for each class."""
        random = self.random()
        centers = random.standard_normal((8 * classes, columns))
        clouds = random.integers(len(centers), size=rows)
        cells = centers[clouds] + spread * random.standard_normal((rows, columns))
        return cells.astype(np.float32), (clouds % classes).astype(np.float64)

    def clusterings(self) -> Iterator[Clustering]:
        for kind, rows, columns, centers, spread, clusters in [
            ("narrow", 4_000_000, 2, 30, 1.5, 8),
            ("narrow", 4_000_000, 3, 100, 1.0, 64),
            ("narrow", 2_000_000, 8, 100, 3.0, 256),
            ("medium", 1_000_000, 16, 50, 4.0, 32),
            ("medium", 500_000, 32, 200, 4.0, 128),
            ("duplicates", 1_000_000, 16, 500, 0.0, 50),
            ("noise", 200_000, 32, 1, 1.0, 1000),
            ("noise", 100_000, 128, 1, 1.0, 1000),
        ]:
            n, d, k = self.about(rows), self.about(columns), self.about(clusters)
            yield Clustering(
                f"{kind} {n} x {d}, k = {k}", k, partial(self.blobs, n, d, centers, spread)
            )
        if FASHION_MNIST.exists():
            for clusters in (10, 256, 1000):
                k = self.about(clusters)
                yield Clustering(f"Fashion-MNIST, k = {k}", k, fashion_mnist)
        for rows, columns, clusters in [(200, 4, 3), (1000, 16, 8)]:
            n, d, k = self.about(rows), self.about(columns), self.about(clusters)
            make = partial(self.blobs, n, d, 2 * clusters, 4.0, 1000)
            yield Clustering(f"1000 fits of {n} x {d}, k = {k}", k, make)

    def starts(self, points: Array, clusters: int) -> Array:
        """Different rows, since each library has a rule of its own for empty clusters."""
        random = self.random()
        drawn = points[random.choice(len(points), min(len(points), 20 * clusters), replace=False)]
        _, first = np.unique(drawn, axis=0, return_index=True)
        return np.ascontiguousarray(drawn[np.sort(first)[:clusters]])

    def grid(self, side: int, walls: float) -> Model:
        """Walls stay in the numbering, as states that no move enters."""
        cells = np.arange(side * side)
        row, column = np.divmod(cells, side)
        blocked = self.random().random(len(cells)) < walls
        inside = [row > 0, column < side - 1, row < side - 1, column > 0]
        moves = [
            np.where(i, cells + s, cells) for i, s in zip(inside, (-side, 1, side, -1), strict=True)
        ]
        moves = [np.where(blocked[m] | blocked | (cells == cells[-1]), cells, m) for m in moves]
        targets = np.array([[moves[a], moves[a - 1], moves[a - 3]] for a in range(4)])
        rewards = np.full((len(cells), 4), -1.0)
        rewards[blocked] = rewards[-1] = 0
        return uniform_rows(targets.transpose(2, 0, 1), np.array([0.8, 0.1, 0.1]), rewards)

    def sparse(self, states: int, actions: int, successors: int) -> Model:
        random = self.random()
        dense = successors == states
        shape = (states, actions, successors)
        targets = np.arange(states) if dense else random.integers(states, size=shape)
        weights = random.random(shape)
        weights /= weights.sum(axis=2, keepdims=True)
        model = uniform_rows(np.broadcast_to(targets, shape), weights, random.random(shape[:2]))
        model.dense = dense
        return model

    def inventory(self, states: int, orders: int, demand: int) -> Model:
        sold = np.arange(demand + 1)
        chances = np.cumprod(np.concatenate([[1.0], demand / 2 / sold[1:]]))
        level = np.arange(states)[:, None] + np.arange(orders)
        targets = np.clip(level[:, :, None] - sold, 0, states - 1)
        rewards = 5.0 * np.minimum(level, demand / 2) - 2.0 * np.arange(orders) - 0.05 * level
        rewards[level >= states] = -np.inf
        return uniform_rows(targets, chances / chances.sum(), rewards)

    def models(self) -> Iterator[tuple[str, Callable[[], Model]]]:
        for walls in (0.0, 0.15):
            side = self.about(1000)
            yield f"grid {side} x {side}, {walls:.0%} walls", partial(self.grid, side, walls)
        for sizes in [(1_000_000, 4, 5), (100_000, 8, 20), (20_000, 10, 10)]:
            n, m, length = map(self.about, sizes)
            yield f"random {n} x {m} x {length}", partial(self.sparse, n, m, length)
        n, m, length = map(self.about, (10_000, 40, 40))
        yield f"inventory {n} x {m} x {length + 1}", partial(self.inventory, n, m, length)
        n, m = self.about(1000), self.about(10)
        yield f"dense {n} x {m}", partial(self.sparse, n, m, n)


def uniform_rows(targets: Array, probabilities: Array, rewards: Array) -> Model:
    offsets = np.arange(rewards.size + 1) * targets.shape[2]
    chances = np.broadcast_to(probabilities, targets.shape)
    return Model(offsets, targets.flatten(), chances.flatten(), rewards)


def fashion_mnist() -> list[Array]:
    pixels = np.frombuffer(gzip.decompress(FASHION_MNIST.read_bytes()), np.uint8, offset=16)
    return [pixels.reshape(-1, 784).astype(np.float32)]
