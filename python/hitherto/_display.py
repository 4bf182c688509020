"""What people see in a terminal or a notebook: other people's text as text, and the progress of slow calls."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TextIO, TypeVar

from . import _native

T = TypeVar("T")

_CONTROL_PICTURES = 0x2400
_STAND_INS = {code: _CONTROL_PICTURES + code for code in range(0x20) if chr(code) not in "\t\n"}
_STAND_INS |= dict.fromkeys(range(0x7F, 0xA0), ord("\N{REPLACEMENT CHARACTER}"))

_TICK_SECONDS = 0.1
_QUIET_SECONDS = 0.5
_BAR_CELLS = 40


def harmless(text: str) -> str:
    """The text with the shell's stand-ins for control characters."""
    return text.translate(_STAND_INS)


def _is_notebook(stream: TextIO) -> bool:
    return type(stream).__module__.startswith("ipykernel.")


def is_watched(stream: TextIO) -> bool:
    try:
        return stream.isatty() or _is_notebook(stream)
    except (AttributeError, ValueError):  # absent, a bare writer, or closed
        return False


class _Bar:
    """A thread that draws the running call's progress, and ends when it finds no call. Calls that follow one another
    closely share it, because starting a thread takes ten times as long as a small query."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._connection: object | None = None
        self._started = 0.0
        self._drawn_width = 0

    def begin(self, connection: object) -> None:
        with self._lock:
            self._connection, self._started = connection, time.monotonic()
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._animate, name="hitherto progress", daemon=True)
                self._thread.start()

    def end(self) -> None:
        with self._lock:
            self._connection = None
            if self._drawn_width:
                self._write(" " * self._drawn_width + "\r")
                self._drawn_width = 0

    def _animate(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            with self._lock:
                if self._connection is None:
                    self._thread = None
                    return
                if (seconds := time.monotonic() - self._started) > _QUIET_SECONDS:
                    self._draw(_native.progress(self._connection), seconds)

    def _draw(self, done: float, seconds: float) -> None:
        line = f"[{'=' * round(done * _BAR_CELLS):{_BAR_CELLS}}] {done:4.0%} {seconds:.1f}s"
        self._drawn_width = len(line)
        self._write(line)

    def _write(self, line: str) -> None:
        print("\r" + line, end="", file=self.stream, flush=True)


_bar = _Bar(sys.stderr)


def with_progress(connection: object, call: Callable[..., T], *arguments: Any) -> T:
    """Makes a call on the engine. Only the main thread's calls draw a bar, and only where someone can see it."""
    global _bar
    stream = sys.stderr
    if not is_watched(stream) or threading.current_thread() is not threading.main_thread():
        return call(*arguments)
    # A notebook sends a thread's output to the cell that started it.
    if _bar.stream is not stream or _is_notebook(stream):
        _bar = _Bar(stream)
    bar = _bar
    try:
        bar.begin(connection)
        return call(*arguments)
    finally:
        bar.end()
