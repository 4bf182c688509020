"""What the suites share. It imports no engine, so that a process that measures one loads no other."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
A = TypeVar("A")
LEAST_TIMED_SECONDS = 0.3


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def stopwatch(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def best_time(work: Callable[[], T], runs: int, summarise: Callable[[T], A]) -> tuple[float, A]:
    """Short work is repeated many times, to get past the clock's noise. Each result is dropped before the next run."""
    times: list[float] = []
    while True:
        seconds, result = stopwatch(work)
        times.append(seconds)
        if len(times) >= runs and sum(times[1:]) >= LEAST_TIMED_SECONDS:
            return min(times), summarise(result)
        del result


def spelt_briefly(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def write_once(path: Path, write: Callable[[Path], object]) -> Path:
    """An interrupted run leaves no file that a later one would take for whole."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".partial")
        write(unfinished)
        unfinished.rename(path)
    return path
