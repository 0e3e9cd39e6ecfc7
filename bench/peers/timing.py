"""Interleaved timing, and the table that reports it."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

Result = TypeVar("Result")

# Idle OpenMP and TBB workers spin for a while, which would slow the next library.
SETTLE_SECONDS = 0.25


def race(
    runners: Mapping[str, Callable[[], Result]], rounds: int, least_seconds: float = 0
) -> tuple[dict[str, float], dict[str, Result]]:
    """Runs all in turn, `rounds` times, and returns each one's best time and last result.

    The first runner is ours. A slow peer that is far behind another peer is run only once.
    A quick runner is repeated until its turn has taken `least_seconds`.
    """
    best = dict.fromkeys(runners, float("inf"))
    results: dict[str, Result] = {}
    for _ in range(rounds):
        for name, run in runners.items():
            quickest_peer = min(list(best.values())[1:], default=float("inf"))
            if name in results and best[name] > max(1.0, 2 * quickest_peer):
                continue
            time.sleep(SETTLE_SECONDS)
            end = time.perf_counter() + least_seconds
            while True:
                start = time.perf_counter()
                results[name] = run()
                best[name] = min(best[name], time.perf_counter() - start)
                if time.perf_counter() >= end:
                    break
    return best, results


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(names)
    print_row("---" for _ in names)


def milliseconds(seconds: float) -> str:
    if seconds == float("inf"):
        return "not run"
    digits = sum(seconds < limit for limit in (0.1, 0.01, 1e-4))
    return f"{1e3 * seconds:.{digits}f}"
