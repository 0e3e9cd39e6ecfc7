"""Times reckon beside other libraries on the CPU, and prints Markdown tables.

Run it through `./dev bench --peers`, which sets every library's threads.
"""

import argparse
import math
import os
import re
import statistics
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import daal4py
import faiss
import numpy as np
import sklearn.cluster

from bayes import race_exact_inference, race_samplers
from bridge import Array, PreparedMdp, Reckon
from csp import race_constraint_solvers
from games import race_games
from mdp import quantecon_model, race_mdps
from shapes import Clustering, Model, Shapes
from svm import race_svms
from timing import milliseconds, print_header, print_row, race

DISCOUNT = 0.99
SWEEPS = 10
PARTS = ["lloyd", "seeding", "sweep", "mdp", "svm", "exact", "sampling", "games", "search", "csp"]
Fit = Callable[[Array, Array, int], Array]


def precision(points: Array) -> str:
    return "float" if points.dtype == np.float32 else "double"


def sklearn_fit(algorithm: str, points: Array, starts: Array, iterations: int) -> Array:
    model = sklearn.cluster.KMeans(
        len(starts), init=starts, n_init=1, max_iter=iterations, tol=0, algorithm=algorithm
    )
    return np.asarray(model.fit(points).cluster_centers_)


def onedal_fit(points: Array, starts: Array, iterations: int) -> Array:
    """Through daal4py, which has less overhead than the scikit-learn wrapper around it."""
    lloyd = daal4py.kmeans(len(starts), iterations, fptype=precision(points), assignFlag=True)
    return np.asarray(lloyd.compute(points, starts).centroids)


def faiss_fit(points: Array, starts: Array, iterations: int) -> Array:
    """Left without the last pass, which gives the others their labels and inertia."""
    model = faiss.Kmeans(
        points.shape[1],
        len(starts),
        niter=iterations,
        min_points_per_centroid=1,
        max_points_per_centroid=len(points),
    )
    model.train(points, init_centroids=starts)
    return np.asarray(model.centroids)


def onedal_seeds(points: Array, clusters: int) -> Array:
    seeding = daal4py.kmeans_init(
        clusters,
        fptype=precision(points),
        method="plusPlusDense",
        nTrials=2 + int(np.log(clusters)),
    )
    return np.asarray(seeding.compute(points).centroids)


def inertia(sets: list[Array], centroids: list[Array]) -> float:
    """In double, by one method for every library."""
    total = 0.0
    for points, centers in zip(sets, centroids, strict=True):
        centers = centers.astype(np.float64)
        norms = (centers**2).sum(axis=1)
        for first in range(0, len(points), 8192):
            part = points[first : first + 8192].astype(np.float64)
            nearest = (norms - 2 * part @ centers.T).argmin(axis=1)
            total += ((part - centers[nearest]) ** 2).sum()
    return total


def report(name: str, seconds: dict[str, float], *more: str) -> float:
    ratio = min(s for library, s in seconds.items() if library != "reckon") / seconds["reckon"]
    print_row([name, *map(milliseconds, seconds.values()), f"{ratio:.1f}x", *more])
    return ratio


def data_sets(case: Clustering, options: argparse.Namespace) -> list[Array]:
    return [points.astype(options.type, copy=False) for points in case.make()]


def race_lloyd(
    reckon: Reckon, shapes: Shapes, case: Clustering, options: argparse.Namespace
) -> float:
    sets = data_sets(case, options)
    starts = [shapes.starts(points, case.clusters) for points in sets]
    # No library is asked for more updates than it takes to converge.
    updates = [
        reckon.kmeans(points, len(start), options.iterations, start)[1]
        for points, start in zip(sets, starts, strict=True)
    ]
    fits: dict[str, Fit] = {
        "reckon": lambda points, start, count: reckon.kmeans(points, len(start), count, start)[0],
        "lloyd": partial(sklearn_fit, "lloyd"),
        "elkan": partial(sklearn_fit, "elkan"),
        "oneDAL": onedal_fit,
        "faiss": faiss_fit,
    }
    if len(sets[0]) * case.clusters > 3e8:  # Elkan's bounds take 4 n k bytes.
        del fits["elkan"]

    def fit_all(fit: Fit) -> list[Array]:
        return list(map(fit, sets, starts, updates))

    seconds, centroids = race({n: partial(fit_all, fit) for n, fit in fits.items()}, options.rounds)
    seconds["lloyd"] = min(seconds["lloyd"], seconds.pop("elkan", float("inf")))
    fastest = min((name for name in seconds if name != "reckon"), key=seconds.__getitem__)
    excess = inertia(sets, centroids["reckon"]) / inertia(sets, centroids[fastest]) - 1
    return report(case.name, seconds, f"{excess:+.0e}")


def race_seeding(reckon: Reckon, case: Clustering, options: argparse.Namespace) -> float:
    sets = data_sets(case, options)
    seeders: dict[str, Callable[[Array, int], Array]] = {
        "reckon": lambda points, k: reckon.kmeans(points, k, 0)[0],
        "scikit-learn": lambda points, k: sklearn.cluster.kmeans_plusplus(points, k)[0],
        "oneDAL": onedal_seeds,
    }

    if sets[0].size * case.clusters > 3e9:  # It takes minutes there, far behind oneDAL.
        del seeders["scikit-learn"]

    def seed_all(seeder: Callable[[Array, int], Array]) -> list[Array]:
        return [seeder(points, case.clusters) for points in sets]

    seconds, seeds = race({n: partial(seed_all, s) for n, s in seeders.items()}, options.rounds)
    seconds = {name: seconds.get(name, math.inf) for name in ("reckon", "scikit-learn", "oneDAL")}
    quality = inertia(sets, seeds["reckon"]) / inertia(sets, seeds["oneDAL"])
    return report(case.name, seconds, f"{quality:.2f}")


def race_sweeps(reckon: Reckon, name: str, model: Model, rounds: int) -> float:
    """Both sides give the values and the policy of each sweep, in arrays that they reuse."""
    ours = PreparedMdp(reckon, model.offsets, model.targets, model.probabilities, model.rewards)
    theirs = quantecon_model(model, DISCOUNT)
    states = len(model.rewards)

    def repeat(
        sweep: Callable[[Array, Array, Array], object], values: Array, policy: Array
    ) -> Array:
        values[0] = 0
        for i in range(SWEEPS):
            sweep(values[i % 2], values[1 - i % 2], policy)
        return np.asarray(values[SWEEPS % 2])

    runners = {
        library: partial(repeat, sweep, np.ones((2, states)), np.ones(states, integers))
        for library, sweep, integers in [
            ("reckon", partial(ours.sweep, DISCOUNT), "int32"),
            ("QuantEcon", theirs.bellman_operator, "int64"),
        ]
    }
    seconds, values = race(runners, rounds + 2)
    difference = np.abs(values["reckon"] - values["QuantEcon"]).max()
    return report(name, {n: s / SWEEPS for n, s in seconds.items()}, f"{difference:.0e}")


def print_mean(ratios: list[float]) -> None:
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"\nGeometric mean {mean:.1f}x, least {min(ratios):.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, required=True, help="libreckon_peer_bridge.so")
    parser.add_argument("--part", action="append", choices=PARTS)
    parser.add_argument("--only", default="", help="a pattern for the names of the shapes to run")
    parser.add_argument("--seed", type=int, default=0, help="other than 0, also varies the sizes")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--iterations", type=int, default=20)
    parser.add_argument("--type", choices=["float32", "float64"], default="float32")
    parser.add_argument("--simd", default="auto", help="holds reckon to an instruction set")
    parser.add_argument("--libsvm", action="store_true", help="also time LIBSVM, which is slow")
    parser.add_argument("--data", type=Path, default="../shared/data", help="the public files")
    parser.add_argument("--rscript", default="Rscript", help="of an R with bnlearn and rjags")
    options = parser.parse_args()

    threads = options.threads = int(os.environ["OMP_NUM_THREADS"])
    daal4py.daalinit(threads)
    reckon = Reckon(options.library, threads, options.simd)
    shapes = Shapes(options.seed)
    cases = [case for case in shapes.clusterings() if re.search(options.only, case.name)]
    models = [(name, make) for name, make in shapes.models() if re.search(options.only, name)]

    for part in options.part or PARTS:
        if part == "search":  # Its peer is a C++ template library.
            program = options.library.parent.parent / "bin" / "reckon_search_race"
            arguments = [options.data / "search", options.seed, options.rounds, options.only]
            subprocess.run([program, *map(str, arguments)], check=True)
            continue
        if part == "games":
            for ratios in race_games(reckon, options):
                print_mean(ratios)
            continue
        if part == "svm":
            for ratios in race_svms(reckon, shapes, options):
                print_mean(ratios)
            continue
        if part in ("exact", "sampling"):
            race_networks = race_exact_inference if part == "exact" else race_samplers
            for ratios in race_networks(reckon, options):
                print_mean(ratios)
            continue
        if part == "lloyd":
            print_header(
                "Lloyd, ms", "reckon", "scikit-learn", "oneDAL", "faiss", "ratio", "inertia"
            )
            ratios = [race_lloyd(reckon, shapes, case, options) for case in cases]
        elif part == "csp":
            ratios = race_constraint_solvers(options.library.parent.parent, options)
        elif part == "mdp":
            ratios = race_mdps(reckon, shapes, options)
        elif part == "seeding":
            print_header("Seeding, ms", "reckon", "scikit-learn", "oneDAL", "ratio", "inertia")
            ratios = [race_seeding(reckon, case, options) for case in cases]
        else:
            print_header("One sweep, ms", "reckon", "QuantEcon", "ratio", "difference")
            ratios = [race_sweeps(reckon, name, make(), options.rounds) for name, make in models]
        print_mean(ratios)


if __name__ == "__main__":
    main()
