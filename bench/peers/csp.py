"""fzn-reckon beside Gecode, by solveTime on one thread under the same search annotations."""

import argparse
import itertools
import json
import math
import random
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from timing import milliseconds, print_header, print_row

MODELS = Path(__file__).parent / "models"
LIMIT_MILLISECONDS = 30_000
Data = dict[str, object]


@dataclass
class Case:
    name: str
    model: Path
    instances: list[Data]
    all_solutions: bool = False


def sudoku_of_line(line: str) -> Data:
    cells = [0 if cell == "." else int(cell) for cell in line.split()[0]]
    return {"box": 3, "given": [cells[row : row + 9] for row in range(0, 81, 9)]}


def random_sudoku(draw: random.Random, box: int, share_given: float) -> Data:
    def lines() -> list[int]:
        bands = draw.sample(range(box), box)
        return [band * box + line for band in bands for line in draw.sample(range(box), box)]

    side = box * box
    digits = draw.sample(range(1, side + 1), side)
    rows, columns = lines(), lines()
    full = [[digits[(r % box * box + r // box + c) % side] for c in columns] for r in rows]
    return {"box": box, "given": [[d * (draw.random() < share_given) for d in row] for row in full]}


def random_pairs(draw: random.Random, n: int, count: int) -> list[tuple[int, int]]:
    return draw.sample(list(itertools.combinations(range(1, n + 1), 2)), count)


def random_tables(draw: random.Random, n: int, values: int, shape: tuple[int, int, int]) -> Data:
    count, tuples, arity = shape
    every = list(itertools.product(range(1, values + 1), repeat=arity))
    return {
        "n": n,
        "values": values,
        "scope": [draw.sample(range(1, n + 1), arity) for _ in range(count)],
        "allowed": [draw.sample(every, tuples) for _ in range(count)],
    }


def random_job_shop(draw: random.Random, jobs: int, machines: int) -> Data:
    return {
        "machine": [draw.sample(range(machines), machines) for _ in range(jobs)],
        "hours": [[draw.randint(1, 99) for _ in range(machines)] for _ in range(jobs)],
    }


def cases(folder: Path, seed: int) -> Iterator[Case]:
    draw = random.Random(seed)
    for name, sizes in {"queens": [9, 12], "langford": [8, 11], "magic": [4]}.items():
        for n in sizes:
            yield Case(f"{name} {n}, all", folder / "models" / f"{name}.mzn", [{"n": n}], True)
    for name, sizes in {"queens": [100], "magic": [5], "golomb": [8, 10]}.items():
        for n in sizes:
            yield Case(f"{name} {n}", folder / "models" / f"{name}.mzn", [{"n": n}])

    def three(name: str, model: str, instances: Iterator[Data]) -> Case:
        return Case(name, MODELS / f"{model}.mzn", list(itertools.islice(instances, 3)))

    forever = itertools.repeat(draw)
    hard = (folder / "sudoku_hard.txt").read_text().splitlines()
    yield three("sudoku 9", "sudoku", map(sudoku_of_line, draw.sample(hard, 3)))
    yield three("sudoku 25", "sudoku", (random_sudoku(d, 5, 0.52) for d in forever))
    for n, colors, edges in [(70, 4, 310), (40, 6, 340)]:
        graphs: Iterator[Data] = (
            {"n": n, "colors": colors, "edge": random_pairs(d, n, edges)} for d in forever
        )
        yield three(f"coloring {n} with {colors}", "coloring", graphs)
    for n, values, shape in [(50, 12, (150, 93, 2)), (16, 8, (22, 1000, 4))]:
        tables = (random_tables(d, n, values, shape) for d in forever)
        yield three(f"tables of {shape[2]} columns", "tables", tables)
    for side in [6, 7]:
        shops = (random_job_shop(d, side, side) for d in forever)
        yield three(f"job shop {side} x {side}", "job_shop", shops)
    for n, slots, count in [(18, 3, 80), (14, 4, 70)]:
        clashes = ([[*p, d.randint(1, 9)] for p in random_pairs(d, n, count)] for d in forever)
        timetables: Iterator[Data] = ({"n": n, "slots": slots, "clash": c} for c in clashes)
        yield three(f"soft {n} in {slots}", "soft", timetables)


class Effort(NamedTuple):
    seconds: float
    with_init: float
    nodes: int


@dataclass
class Entrant:
    program: str
    compile_with: list[str]
    efforts: list[Effort] = field(default_factory=list)

    def total(self) -> Effort:
        return Effort._make(map(sum, zip(*self.efforts, strict=True)))


def flatten(entrant: Entrant, model: Path, data: Data, target: Path) -> Path:
    target.with_suffix(".json").write_text(json.dumps(data))
    output = ["--fzn", target.with_suffix(".fzn"), "--no-output-ozn", "--output-objective"]
    inputs = [model, target.with_suffix(".json"), "--output-mode", "dzn"]
    command = ["minizinc", "-c", *entrant.compile_with, *output, *inputs]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return target.with_suffix(".fzn")


def run(program: str, flat: Path, case: Case) -> tuple[Effort, object]:
    """Also returns what every solver that finishes must agree on."""
    flags = ["-s", "-t", str(LIMIT_MILLISECONDS), *["-a"] * case.all_solutions]
    text = subprocess.run(
        [program, *flags, flat], check=True, capture_output=True, text=True
    ).stdout
    statistics = dict(re.findall(r"mzn-stat: (\w+)=(\S+)", text))
    seconds = float(statistics["solveTime"])
    goal = re.search(r"^solve .*(?:min|max)imize (\w+);", flat.read_text(), re.MULTILINE)
    optimum = re.findall(rf"^{goal[1]} = (\d+);", text, re.MULTILINE)[-1:] if goal else None
    has_finished = 1000 * seconds < 0.9 * LIMIT_MILLISECONDS
    answer = (text.count("----------"), optimum) if has_finished else None
    return Effort(
        seconds, seconds + float(statistics["initTime"]), int(statistics["nodes"])
    ), answer


def race_instance(entrants: list[Entrant], case: Case, data: Data, rounds: int) -> None:
    best = [Effort(math.inf, math.inf, 0)] * len(entrants)
    answers = set()
    with tempfile.TemporaryDirectory() as folder:
        flats = [flatten(e, case.model, data, Path(folder, str(i))) for i, e in enumerate(entrants)]
        for turn, (i, entrant) in itertools.product(range(rounds), enumerate(entrants)):
            if turn > 0 and i > 0 and best[i].seconds > max(1.0, 2 * min(best[1:]).seconds):
                continue
            effort, answer = run(entrant.program, flats[i], case)
            best[i] = min(best[i], effort)
            answers |= {str(answer)} if answer else set()
    if len(answers) > 1:
        raise RuntimeError(f"the solvers disagree on {case.name}: {answers}")
    for entrant, effort in zip(entrants, best, strict=True):
        entrant.efforts.append(effort)


def race_constraint_solvers(build: Path, options: argparse.Namespace) -> list[float]:
    solver = build / "share" / "minizinc" / "solvers" / "reckon.msc"
    names = ["reckon", "Gecode", "decomposed", "ratio", "with initTime", "nodes", "Gecode's"]
    print_header("solveTime, ms", *names)
    ratios = []
    for case in cases(options.data / "csp", options.seed):
        if not re.search(options.only, case.name):
            continue
        entrants = [
            Entrant(str(build / "bin" / "fzn-reckon"), ["--solver", str(solver)]),
            Entrant("fzn-gecode", ["--solver", "org.gecode.gecode", "-I", str(MODELS / "gecode")]),
            Entrant("fzn-gecode", ["--solver", "org.gecode.gecode"]),
        ]
        for data in case.instances:
            race_instance(entrants, case, data, options.rounds)
        ours, *theirs = totals = [entrant.total() for entrant in entrants]
        ratios.append(min(theirs).seconds / ours.seconds)
        with_init = min(each.with_init for each in theirs) / ours.with_init
        times = [milliseconds(each.seconds) for each in totals]
        both = [f"{ratios[-1]:.1f}x", f"{with_init:.1f}x"]
        print_row([case.name, *times, *both, ours.nodes, min(theirs).nodes])
    return ratios
