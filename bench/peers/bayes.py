"""Bayesian networks: exact answers beside pyAgrum, weighting beside bnlearn, Gibbs beside JAGS."""

import argparse
import ctypes as c
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyagrum

from bridge import Array, Reckon, address, check
from timing import SETTLE_SECONDS, milliseconds, print_header, print_row, race

PUBLIC = [
    *("alarm", "insurance", "water", "hailfinder", "hepar2", "win95pts"),
    *("pathfinder", "andes", "pigs", "link", "munin"),
]
# Variables, most states, most parents, and the window from which parents come.
RANDOM = [(60, 3, 3, 12), (300, 5, 3, 8), (2000, 3, 2, 20)]
ELIMINATION, WEIGHTING, GIBBS = 2, 4, 5
# The variables drawn in a run of ours, and of the peer's: enough to outweigh its cost for a call.
DRAWS = {WEIGHTING: (1e9, 3e7), GIBBS: (2e8, 1e6)}


def call(reckon: Reckon, name: str, *arguments: object) -> None:
    function = getattr(reckon.library, name)
    function.restype = c.c_char_p
    check(function(*arguments))


class Network:
    """A network, a sample of it, and the part of that sample which is the evidence."""

    def __init__(self, reckon: Reckon, handle: c.c_void_p, folder: Path, seed: int) -> None:
        self.reckon, self.handle, self.file = reckon, handle, folder / "network.bifxml"
        call(reckon, "reckon_write_network", handle, bytes(self.file))
        root = ElementTree.parse(self.file)
        self.names = [each.findtext("NAME", "") for each in root.iter("VARIABLE")]
        self.sizes = [len(each.findall("OUTCOME")) for each in root.iter("VARIABLE")]
        number = {name: i for i, name in enumerate(self.names)}
        tables = list(root.iter("DEFINITION"))
        self.parents = [[number[given.text or ""] for given in t.iter("GIVEN")] for t in tables]
        self.tables = [np.array(t.findtext("TABLE", "").split(), float) for t in tables]

        self.random = np.random.default_rng(seed)
        self.states: dict[int, int] = {}
        while len(self.states) < len(tables):
            for v, parents in enumerate(self.parents):
                if v not in self.states and all(p in self.states for p in parents):
                    table = self.tables[v].reshape([self.sizes[u] for u in [*parents, v]])
                    row = table[tuple(self.states[p] for p in parents)]
                    self.states[v] = int(self.random.choice(len(row), p=row))
        self.observe(0)

    def observe(self, count: int) -> None:
        """Picks the evidence, from the leaves while there are any."""
        inner = {p for parents in self.parents for p in parents}
        shuffled = self.random.permutation(len(self.names)).tolist()
        self.observed: list[int] = sorted(shuffled, key=inner.__contains__)[:count]
        self.hidden = [v for v in range(len(self.names)) if v not in self.observed]
        self.evidence = np.array([(v, self.states[v]) for v in self.observed], np.int32)

    def infer(self, method: int, targets: Array, samples: float = 1) -> tuple[Array, Array]:
        posteriors, figures = np.zeros(sum(self.sizes)), np.zeros(3)
        query = [c.c_void_p(address(self.evidence)), len(self.evidence)]
        query += [c.c_void_p(address(targets)), len(targets)]
        outputs = c.c_void_p(address(posteriors)), c.c_void_p(address(figures))
        model = self.reckon.context, self.handle, method, c.c_int64(int(samples))
        call(self.reckon, "reckon_infer", *model, *query, *outputs)
        return posteriors, figures

    def as_r(self) -> str:
        def vector(values: Array | list[int]) -> str:
            return f"c({','.join(map(str, values))})"

        parents = (vector([p + 1 for p in each]) for each in self.parents)
        return (
            f"sizes <- {vector(self.sizes)}\n"
            f"parents <- list({','.join(parents)})\n"
            f"tables <- list({','.join(map(vector, self.tables))})\n"
            f"states <- {vector([self.states[v] + 1 for v in range(len(self.names))])}\n"
            f"observed <- {vector([v + 1 for v in self.observed])}\n"
        )

    def __del__(self) -> None:
        self.reckon.library.reckon_free_network(self.handle)


def networks(reckon: Reckon, options: argparse.Namespace) -> Iterator[tuple[str, Network]]:
    scale = np.random.default_rng(options.seed).uniform(0.6, 1.6) if options.seed else 1
    with tempfile.TemporaryDirectory() as folder:
        for name in PUBLIC:
            path = next((options.data / "bayes").glob(f"{name}.bif*"), None)
            if path and re.search(options.only, name):
                handle = c.c_void_p()
                call(reckon, "reckon_read_network", reckon.context, bytes(path), c.byref(handle))
                yield name, Network(reckon, handle, Path(folder), options.seed)
        for variables, *shape in RANDOM:
            name = f"random {int(variables * scale)}"
            if re.search(options.only, name):
                handle = c.c_void_p()
                settings = int(variables * scale), *shape, options.seed
                call(reckon, "reckon_random_network", reckon.context, *settings, c.byref(handle))
                yield name, Network(reckon, handle, Path(folder), options.seed)


def race_exact(network: Network, targets: list[int], threads: int, rounds: int) -> list[float]:
    """Each side plans afresh. pyAgrum's time is that of the faster of its two engines."""
    model = pyagrum.loadBN(str(network.file))
    evidence = {network.names[v]: network.states[v] for v in network.observed}

    def theirs(engine: type) -> Array:
        inference = engine(model)
        inference.setNumberOfThreads(threads)
        inference.setEvidence(evidence)
        if len(targets) == 1:
            inference.addTarget(network.names[targets[0]])
        inference.makeInference()
        return np.concatenate([inference.posterior(network.names[v]).toarray() for v in targets])

    numbers = np.array(targets, np.int32)
    runners: dict[str, Callable[[], Array]] = {
        "reckon": lambda: network.infer(ELIMINATION, numbers)[0],
        "lazy": partial(theirs, pyagrum.LazyPropagation),
    }
    if len(targets) == 1:
        runners["elimination"] = partial(theirs, pyagrum.VariableElimination)
    seconds, answers = race(runners, rounds, least_seconds=0.01)
    np.testing.assert_allclose(answers["reckon"][: len(answers["lazy"])], answers["lazy"], 0, 1e-5)
    return [seconds.pop("reckon"), min(seconds.values())]


def race_exact_inference(reckon: Reckon, options: argparse.Namespace) -> list[list[float]]:
    columns = "reckon", "pyAgrum", "ratio"
    print_header("Exact, ms", "observed", "one query", *columns[1:], "all marginals", *columns[1:])
    ratios: list[list[float]] = [[], []]
    for name, network in networks(reckon, options):
        for count in (2, min(len(network.names) // 4, 40)):
            network.observe(count)
            cells = [name, str(count)]
            one = [int(network.random.choice(network.hidden))]
            for targets, so_far in zip((one, network.hidden), ratios, strict=True):
                # pyAgrum runs out of memory, or takes minutes.
                if name == "link" and (len(targets) > 1 or count > 2):
                    numbers = np.array(targets, np.int32)
                    alone = race({"": partial(network.infer, ELIMINATION, numbers)}, options.rounds)
                    cells += [milliseconds(alone[0][""]), "not run", ""]
                    continue
                ours, theirs = race_exact(network, targets, options.threads, options.rounds)
                so_far.append(theirs / ours)
                cells += [milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.1f}x"]
            print_row(cells)
    return ratios


class Workers:
    """An R process for each of our threads, as neither peer has threads of its own."""

    def __init__(self, count: int, rscript: str) -> None:
        command = [rscript, str(Path(__file__).with_name("bayes.R"))]
        pipe = subprocess.PIPE
        self.processes = [
            subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) for _ in range(count)
        ]

    def sum_of(self, expression: str) -> float:
        for process in self.processes:
            print(expression, file=process.stdin, flush=True)
        return sum(float(each.stdout.readline()) for each in self.processes if each.stdout)


def race_sampler(
    network: Network, method: int, workers: Workers, expression: str, rounds: int
) -> list[float]:
    """The best rate of each side. Ours is of the whole call, with its checks and errors."""
    best = [0.0, 0.0]
    targets = np.array(network.hidden, np.int32)
    ours, theirs = (draws // len(network.names) for draws in DRAWS[method])
    for _ in range(rounds):
        start = time.perf_counter()
        work = network.infer(method, targets, ours)[1][int(method == GIBBS)]
        best[0] = max(best[0], work / (time.perf_counter() - start))
        time.sleep(SETTLE_SECONDS)
        best[1] = max(best[1], workers.sum_of(f"{expression}({int(theirs)})"))
    return best


def race_samplers(reckon: Reckon, options: argparse.Namespace) -> list[list[float]]:
    print_header("Millions a second", "samples", "bnlearn", "ratio", "updates", "JAGS", "ratio")
    workers = Workers(options.threads, options.rscript)
    ratios: list[list[float]] = [[], []]
    for name, network in networks(reckon, options):
        script = network.file.with_suffix(".R")
        cells = [name]
        # Weighting collapses under much evidence, and Gibbs has little to do without it.
        for method, count, expression, so_far in [
            (WEIGHTING, 3, "weighting_rate", ratios[0]),
            (GIBBS, min(len(network.names) // 4, 40), "gibbs_rate", ratios[1]),
        ]:
            network.observe(count)
            script.write_text(network.as_r())
            workers.sum_of(f"load_network('{script}')")
            if method == GIBBS:
                workers.sum_of("compile_chain()")
            try:
                ours, theirs = race_sampler(network, method, workers, expression, options.rounds)
            except RuntimeError as refusal:
                print(f"{name}: {refusal}", file=sys.stderr)
                cells += ["refused", "", ""]
                continue
            so_far.append(ours / theirs)
            cells += [f"{ours / 1e6:.4g}", f"{theirs / 1e6:.3g}", f"{ours / theirs:.0f}x"]
        print_row(cells)
    return ratios
