"""What the suites share. It imports no engine, so that a process that measures one loads no other."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def stopwatch(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def write_once(path: Path, write: Callable[[Path], object]) -> Path:
    """An interrupted run leaves no file that a later one would take for whole."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".partial")
        write(unfinished)
        unfinished.rename(path)
    return path
