"""Solving an MDP to 1e-6, beside QuantEcon and mdpsolver, each at the best of several settings."""

import argparse
import ctypes as c
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import mdpsolver
import numpy as np
import scipy.sparse
from quantecon.markov import DiscreteDP

from bridge import INT, POINTER, Array, PreparedMdp, Reckon, address, check
from shapes import Model, Shapes
from timing import milliseconds, print_header, print_row, race

TOLERANCE = 1e-6
METHODS = {"auto": 0, "value": 1, "policy": 2, "modified": 3}
Solver = Callable[[], Array]
Prepare = Callable[[], Solver]  # Not timed.


@dataclass
class Case:
    """A setting is a method and its number of evaluation sweeps. Each list holds the quickest ones
    of a wider search on that kind of model; the rest take several times as long."""

    name: str
    make: Callable[[], Model]
    discount: float
    quantecon: list[tuple[str, int]]
    mdpsolver: list[tuple[str, int]]


def cases(shapes: Shapes) -> Iterator[Case]:
    def modified(*sweeps: int) -> list[tuple[str, int]]:
        return [("mpi", count) for count in sweeps]

    for walls in (0.0, 0.15):
        side = shapes.about(1000)
        name = f"grid {side} x {side}, {walls:.0%} walls"
        yield Case(name, partial(shapes.grid, side, walls), 0.99, modified(20, 50), modified(100))
    for sizes in [(1_000_000, 4, 5), (100_000, 8, 20), (20_000, 10, 10)]:
        n, m, length = map(shapes.about, sizes)
        make = partial(shapes.sparse, n, m, length)
        yield Case(f"random {n} x {m} x {length}", make, 0.99, modified(4, 8), modified(5, 10))
    n, m = shapes.about(1000), shapes.about(10)
    make = partial(shapes.sparse, n, m, n)
    yield Case(f"dense {n} x {m}", make, 0.99, modified(2, 4), modified(5))
    n, m, length = map(shapes.about, (10_000, 40, 40))
    make = partial(shapes.inventory, n, m, length)
    settings = [*modified(200), ("pi", 0)]
    yield Case(f"inventory {n} x {m} x {length + 1}", make, 0.999, settings, modified(300))


def ready(solver: Solver) -> Solver:
    return solver


def available_rows(model: Model) -> tuple[scipy.sparse.csr_matrix, Array]:
    """The rows of the available actions with repeats merged, and their numbers."""
    arrays = model.probabilities, model.targets.astype(np.int32), model.offsets.astype(np.int32)
    rows = scipy.sparse.csr_matrix(arrays, (model.rewards.size, len(model.rewards)), copy=True)
    rows.sum_duplicates()
    available = np.flatnonzero(np.isfinite(model.rewards))
    return rows[available], available


def quantecon_model(model: Model, discount: float) -> DiscreteDP:
    states, actions = model.rewards.shape
    if model.dense:
        return DiscreteDP(model.rewards, model.probabilities.reshape(states, actions, -1), discount)
    rows, available = available_rows(model)
    rewards = model.rewards.ravel()[available]
    return DiscreteDP(rewards, rows, discount, *np.divmod(available, actions))


def quantecon_solvers(model: Model, case: Case) -> dict[str, Prepare]:
    theirs = quantecon_model(model, case.discount)
    theirs.solve("mpi", max_iter=1, k=1)  # Numba compiles on the first call.

    def solve(method: str, sweeps: int) -> Array:
        # Its values are within half of epsilon.
        return np.asarray(theirs.solve(method, epsilon=2 * TOLERANCE, max_iter=10**6, k=sweeps).v)

    return {f"QuantEcon {m} {k}": partial(ready, partial(solve, m, k)) for m, k in case.quantecon}


def mdpsolver_solvers(model: Model, case: Case) -> dict[str, Prepare]:
    rows, available = available_rows(model)
    states, actions = model.rewards.shape
    first_row = np.searchsorted(available, np.arange(states + 1) * actions).tolist()

    def split(items: list[object], starts: list[int]) -> list[object]:
        return [items[begin:end] for begin, end in zip(starts, starts[1:], strict=False)]

    lists = {
        "rewards": split(model.rewards.ravel()[available].tolist(), first_row),
        "tranMatProbs": split(split(rows.data.tolist(), rows.indptr.tolist()), first_row),
        "tranMatColumns": split(split(rows.indices.tolist(), rows.indptr.tolist()), first_row),
    }

    def prepare(method: str, sweeps: int) -> Solver:
        """A model that was solved before would start from its answer."""
        theirs = mdpsolver.model()
        theirs.mdp(discount=case.discount, **lists)

        def solve() -> Array:
            theirs.solve(method, 2 * TOLERANCE, parIterLim=max(sweeps, 1), makeFinalCheck=False)
            return np.asarray(theirs.getValueVector())

        return solve

    return {f"mdpsolver {m} {k}": partial(prepare, m, k) for m, k in case.mdpsolver}


def reckon_solver(reckon: Reckon, model: Model, discount: float, method: str = "auto") -> Solver:
    ours = PreparedMdp(reckon, model.offsets, model.targets, model.probabilities, model.rewards)
    call = reckon.library.reckon_solve_mdp
    call.argtypes = [POINTER, POINTER, c.c_double, c.c_double, INT, POINTER, POINTER, POINTER]
    call.restype = c.c_char_p

    def solve() -> Array:
        values, policy = np.empty(len(model.rewards)), np.empty(len(model.rewards), np.int32)
        results = address(values), address(policy), c.byref(c.c_int64())
        check(call(reckon.context, ours.handle, discount, TOLERANCE, METHODS[method], *results))
        return values

    return solve


def race_case(reckon: Reckon, case: Case, rounds: int) -> float:
    model = case.make()
    makers: dict[str, Prepare] = {
        "reckon": partial(ready, reckon_solver(reckon, model, case.discount))
    }
    makers |= quantecon_solvers(model, case) | mdpsolver_solvers(model, case)
    seconds = dict.fromkeys(makers, math.inf)
    values: dict[str, Array] = {}
    for _ in range(rounds):
        for name, make in makers.items():
            quickest_peer = min(list(seconds.values())[1:])
            if name == "reckon" or name not in values or seconds[name] < 2 * quickest_peer:
                taken, results = race({name: make()}, 1)
                seconds[name], values[name] = min(seconds[name], taken[name]), results[name]
    best = [
        min((name for name in seconds if name.startswith(peer)), key=seconds.__getitem__)
        for peer in ("QuantEcon", "mdpsolver")
    ]
    fastest = min(best, key=seconds.__getitem__)
    ratio = seconds[fastest] / seconds["reckon"]
    difference = np.abs(values["reckon"] - values[fastest]).max()
    peers = [f"{milliseconds(seconds[name])} ({name.split(' ', 1)[1]})" for name in best]
    ours = milliseconds(seconds["reckon"])
    print_row([case.name, ours, *peers, f"{ratio:.1f}x", f"{difference:.0e}"])
    return ratio


def race_mdps(reckon: Reckon, shapes: Shapes, options: argparse.Namespace) -> list[float]:
    """Every side starts from its own built model. Returns the ratios."""
    print_header("Solving, ms", "reckon", "QuantEcon", "mdpsolver", "ratio", "difference")
    chosen = [case for case in cases(shapes) if re.search(options.only, case.name)]
    return [race_case(reckon, case, options.rounds) for case in chosen]
