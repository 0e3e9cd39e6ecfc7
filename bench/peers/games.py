"""Games: MCTS beside OpenSpiel, exact Connect Four beside BitBully, and lanes beside scalars.

The peers run on one thread, so each table gives reckon on one thread and on all of them. Seed 0
reads Pascal Pons' positions from --data; another seed, or no data, plays new ones.
"""

import argparse
import csv
import ctypes as c
import random
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyspiel
from bitbully import bitbully_core
from open_spiel.python.algorithms import minimax

from bridge import BOOL, INDEX, INT, POINTER, Array, Reckon, address, check
from timing import milliseconds, print_header, print_row, race

SIMULATIONS = 10_000
SIGNATURES: dict[str, list[Any]] = {
    "reckon_rollouts": [POINTER, BOOL, c.c_char_p, INDEX, INT, POINTER],
    "reckon_mcts": [POINTER, BOOL, c.c_char_p, INDEX, c.c_uint64, POINTER, POINTER],
    "reckon_solve_connect_four": [POINTER, c.c_char_p, POINTER],
}
Position = list[int]  # The moves so far. OpenSpiel and reckon number them alike.


def as_lines(game: str, positions: list[Position]) -> bytes:
    def name(move: int) -> str:
        if game == "connect_four":
            return str(move + 1)
        return "pass" if move == 64 else f"{'abcdefgh'[move % 8]}{move // 8 + 1}"

    return "".join("".join(map(name, moves)) + "\n" for moves in positions).encode()


class Games:
    def __init__(self, reckon: Reckon) -> None:
        self.library, self.context = reckon.library, reckon.context
        for name, parameters in SIGNATURES.items():
            function = getattr(self.library, name)
            function.argtypes, function.restype = parameters, c.c_char_p

    def rollouts(self, game: str, lines: bytes, playouts: int, loop: int = 0) -> float:
        mean = c.c_double()
        play = self.library.reckon_rollouts
        check(play(self.context, game == "othello", lines, playouts, loop, c.byref(mean)))
        return mean.value

    def mcts(self, game: str, lines: bytes, simulations: int, seed: int) -> tuple[Array, int]:
        moves, played = np.empty(lines.count(b"\n"), np.int32), INDEX()
        search = partial(self.library.reckon_mcts, self.context, game == "othello", lines)
        check(search(simulations, seed, address(moves), c.byref(played)))
        return moves, played.value

    def solve(self, lines: bytes) -> Array:
        scores = np.empty(lines.count(b"\n"), np.int32)
        check(self.library.reckon_solve_connect_four(self.context, lines, address(scores)))
        return scores


def state_after(game: str, moves: Position) -> Any:  # noqa: ANN401
    state = pyspiel.load_game(game).new_initial_state()
    for move in moves:
        state.apply_action(move)
    return state


def quiet_positions(game: str, count: int, plies: range, seed: int) -> list[Position]:
    """By random play in which no one ends the game or lets the other end it."""

    def ends_soon(state: Any) -> bool:  # noqa: ANN401
        return bool(state.is_terminal()) or any(
            state.child(move).is_terminal() for move in state.legal_actions()
        )

    chooser = random.Random(seed)
    positions: list[Position] = []
    while len(positions) < count:
        state = state_after(game, [])
        for _ in range(chooser.choice(plies)):
            moves = [move for move in state.legal_actions() if not ends_soon(state.child(move))]
            if not moves:
                break
            state.apply_action(chooser.choice(moves))
        else:
            positions.append(state.history())
    return positions


def published(name: str, options: argparse.Namespace) -> list[list[str]]:
    path = options.data / "games/connect4" / name
    if options.seed != 0 or not path.exists():
        return []
    rows = list(csv.reader(path.read_text().replace(" ", ",").splitlines()))
    return [row for row in rows if row[0].isdigit()]


def columns(text: str) -> Position:
    return [int(digit) - 1 for digit in text]


def decisive_positions(
    ours: Games, options: argparse.Namespace
) -> tuple[list[Position], list[set[int]]]:
    """Those in which a move can spoil the outcome, and the moves that do not."""
    scored: list[tuple[Position, dict[int, int]]] = [
        (columns(row[0]), {move: int(cell) for move, cell in enumerate(row[2:]) if cell})
        for row in published("Test_L2_R2_moves.csv", options)
    ]
    seed = options.seed
    for moves in [] if scored else quiet_positions("connect_four", 600, range(14, 22), seed):
        legal = state_after("connect_four", moves).legal_actions()
        replies = ours.solve(as_lines("connect_four", [[*moves, move] for move in legal]))
        scored.append((moves, dict(zip(legal, -replies, strict=True))))
    positions, keeping = [], []
    for moves, scores in scored:
        outcome = np.sign(max(scores.values()))
        kept = {move for move, score in scores.items() if np.sign(score) == outcome}
        if len(kept) < len(scores):
            positions.append(moves)
            keeping.append(kept)
    return positions, keeping


def open_spiel_mcts(game: str, states: list[Any], simulations: int, seed: int) -> tuple[Array, int]:
    evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
    rules = pyspiel.load_game(game)
    bot = pyspiel.MCTSBot(rules, evaluator, 1.414, simulations, 1000, True, seed, False)
    moves, played = [], 0
    for state in states:
        root = bot.mcts_search(state)
        moves.append(root.best_child().action)
        played += root.explore_count
    return np.array(moves), played


def race_mcts(one: Games, every: Games, options: argparse.Namespace) -> Iterator[float]:
    seed = options.seed
    print_header(
        *("MCTS, M simulations/s", "reckon", "1 thread", "OpenSpiel", "ratio", "by time", "kept")
    )
    decisive, keeping = decisive_positions(every, options)
    middles = quiet_positions("othello", 4, range(40), seed)
    for name, game, positions, simulations in [
        (f"Connect Four, {len(decisive)} positions", "connect_four", decisive, SIMULATIONS),
        ("Connect Four, 1 position", "connect_four", [[seed % 7]], 30 * SIMULATIONS),
        ("Othello, 4 positions", "othello", middles, SIMULATIONS // 2),
        ("Othello, 1 position", "othello", middles[:1], 2 * SIMULATIONS),
    ]:
        if not re.search(options.only, name):
            continue
        lines = as_lines(game, positions)
        states = [state_after(game, moves) for moves in positions]
        runners = {
            "reckon": partial(every.mcts, game, lines, simulations, seed),
            "one": partial(one.mcts, game, lines, simulations, seed),
            "peer": partial(open_spiel_mcts, game, states, simulations, seed),
        }
        seconds, results = race(runners, options.rounds)
        rates = {who: results[who][1] / seconds[who] / 1e6 for who in runners}
        kept = [
            sum(move in good for move, good in zip(results[who][0], keeping, strict=True))
            for who in ("reckon", "peer")
            if positions is decisive
        ]
        ratio = rates["reckon"] / rates["peer"]
        by_time = seconds["peer"] / seconds["reckon"]
        cells = [f"{rate:.3g}" for rate in rates.values()]
        print_row([name, *cells, f"{ratio:.0f}x", f"{by_time:.0f}x", " to ".join(map(str, kept))])
        yield ratio


def bitbully_scores(solver: Any, positions: list[Position], method: str) -> Array:  # noqa: ANN401
    scores = []
    solver.resetTranspositionTable()
    for moves in positions:
        board = bitbully_core.BoardCore()
        board.setBoard(moves)
        scores.append(solver.mtdf(board, 0) if method == "mtdf" else solver.nullWindow(board))
    return np.array(scores)


def open_spiel_outcomes(positions: list[Position]) -> Array:
    rules = pyspiel.load_game("connect_four")
    states = [state_after("connect_four", moves) for moves in positions]
    return np.array([minimax.alpha_beta_search(rules, s, maximum_depth=42)[0] for s in states])


def race_solvers(one: Games, every: Games, options: argparse.Namespace) -> Iterator[float]:
    print_header("Exact Connect Four, ms", "reckon", "1 thread", "BitBully", "ratio", "OpenSpiel")
    solver = bitbully_core.BitBullyCore()  # With no opening book.
    for name, count, plies in [
        ("L3_R1", 1000, range(29, 38)),
        ("L2_R1", 1000, range(22, 29)),
        ("L2_R2", 1000, range(15, 22)),
        ("L1_R2", 30, range(9, 15)),
    ]:
        if not re.search(options.only, name):
            continue
        rows = published(f"Test_{name}.txt", options)[:count]
        positions = [columns(row[0]) for row in rows]
        if not rows:
            positions = quiet_positions("connect_four", count, plies, options.seed)
        lines = as_lines("connect_four", positions)
        runners: dict[str, Callable[[], Array]] = {
            "reckon": partial(every.solve, lines),
            "mtdf": partial(bitbully_scores, solver, positions, "mtdf"),
            "null": partial(bitbully_scores, solver, positions, "null"),
            "one": partial(one.solve, lines),
        }
        if name == "L3_R1":
            runners["open_spiel"] = partial(open_spiel_outcomes, positions)
        seconds, results = race(runners, options.rounds)
        expected = np.array([int(row[1]) for row in rows]) if rows else results["mtdf"]
        for who, scores in results.items():
            if not np.array_equal(scores, np.sign(expected) if who == "open_spiel" else expected):
                raise RuntimeError(f"the scores of {who} differ on {name}")
        peer = min(seconds["mtdf"], seconds["null"])
        title = name if rows else f"{plies.start} to {plies.stop - 1} stones"
        times = [milliseconds(s) for s in (seconds["reckon"], seconds["one"], peer)]
        slow = milliseconds(seconds.get("open_spiel", float("inf")))
        print_row([f"{title}, {count} positions", *times, f"{peer / seconds['reckon']:.1f}x", slow])
        yield peer / seconds["reckon"]


def race_rollouts(one: Games, every: Games, options: argparse.Namespace) -> Iterator[float]:
    print_header("Rollouts, M/s", "reckon", "1 thread", "scalar loop", "ratio, 1 thread", "means")
    for game, playouts in [("connect_four", 3000), ("othello", 300)]:
        if not re.search(options.only, f"{game} rollouts"):
            continue
        positions = quiet_positions(game, 1000, range(16 if options.seed else 1), options.seed)
        lines = as_lines(game, positions)
        runners = {
            "all": partial(every.rollouts, game, lines, playouts),
            "one": partial(one.rollouts, game, lines, playouts),
            "lists": partial(one.rollouts, game, lines, playouts, 1),
            "steps": partial(one.rollouts, game, lines, playouts, 2),
        }
        seconds, means = race(runners, options.rounds)
        scalar = min(seconds["lists"], seconds["steps"])
        rates = [f"{playouts / s / 1e3:.3g}" for s in (seconds["all"], seconds["one"], scalar)]
        ratio = scalar / seconds["one"]
        print_row([game, *rates, f"{ratio:.1f}x", f"{means['one']:.3f}, {means['lists']:.3f}"])
        yield ratio


def race_games(reckon: Reckon, options: argparse.Namespace) -> Iterator[list[float]]:
    """Prints three tables, and yields the ratios of each."""
    one, every = Games(Reckon(reckon.path, 1, options.simd)), Games(reckon)
    for table in (race_rollouts, race_mcts, race_solvers):
        yield list(table(one, every, options))
