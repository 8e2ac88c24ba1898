"""Timing and printing that all benchmarks share."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple


class Timing(NamedTuple):
    result: Any
    seconds: float
    cpu_seconds: float


def timed(work: Callable[[], Any], repeats: int = 1) -> Timing:
    """The fastest of `repeats` runs of `work`."""
    timings = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        timings.append(Timing(result, time.perf_counter() - wall, time.process_time() - cpu))
    return min(timings, key=lambda timing: timing.seconds)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
