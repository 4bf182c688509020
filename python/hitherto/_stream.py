"""Input streams and running queries."""

from __future__ import annotations

import atexit
import contextlib
import datetime
import json
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from . import _native
from ._arrow import ArrowStreamSource, StreamCapsule, export_frame
from ._display import harmless, is_watched
from ._error import Error, error_from_message
from ._parameters import encode_setting

if TYPE_CHECKING:
    import pyarrow

Duration = str | float | datetime.timedelta
Trigger = Duration | Mapping[str, object]
Sink = str | Callable[["pyarrow.RecordBatch"], object]
SinkDescription = tuple[str | None, list[tuple[str, str]], Callable[..., bool] | None]

_ALL_REPORTS = sys.maxsize


class StreamOptions(TypedDict, total=False):
    """What `Result.start` and `Result.batches` take besides their own arguments."""

    idle_timeout: Duration | None
    rejects: Sink | None
    rejects_options: Mapping[str, object] | None
    name: str | None


class StreamWarning(UserWarning):
    """A running query has dropped rows, or met a trouble that does not end it."""

    __module__ = "hitherto"


class InputStream:
    """A temporary view whose rows are the frames pushed into it."""

    def __init__(self, handle: object) -> None:
        self._handle = handle

    def push(self, frame: ArrowStreamSource) -> None:
        """Adds rows without copying them, so leave the frame unchanged. Waits while a query is far behind."""
        _native.push(self._handle, export_frame(frame))

    def close(self) -> None:
        """Says that no more rows will come: queries give out all that they hold back, and end."""
        _native.close_feed(self._handle)

    def __enter__(self) -> InputStream:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _spell_duration(duration: object) -> str:
    if isinstance(duration, datetime.timedelta):
        duration = duration.total_seconds()
    return f"{duration:.6f} seconds" if isinstance(duration, int | float) else str(duration)


def _spell_trigger(trigger: Trigger) -> str:
    """A mapping holds PySpark's one keyword, as in {"processingTime": "5 seconds"}."""
    if not isinstance(trigger, Mapping):
        return _spell_duration(trigger)
    return " ".join(kind if value is True else f"{kind}={_spell_duration(value)}" for kind, value in trigger.items())


class _LentBatch:
    def __init__(self, schema: object, rows: object) -> None:
        self._capsules = schema, rows

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._capsules


class _Callbacks:
    """What a query's threads call. It does not refer to the query, so that they never come to free it."""

    def __init__(self) -> None:
        self.raised: BaseException | None = None
        self.threads: set[int] = set()

    def _run(self, callback: Callable[[Any], object], argument: object) -> bool:
        self.threads.add(threading.get_ident())
        try:
            callback(argument)
        except BaseException as raised:
            self.raised = raised
            return False
        finally:
            self.threads.discard(threading.get_ident())
        return True

    def describe(self, sink: Sink | None, options: Mapping[str, object] | None) -> SinkDescription:
        pairs = [(key, encode_setting(value)) for key, value in (options or {}).items()]
        if sink is None:
            return None, pairs, None
        if isinstance(sink, str):
            return sink, pairs, lambda text: self._run(_print_rows, text)
        if not callable(sink):
            raise TypeError(f"A sink is a name or a function, not {type(sink).__name__}.")
        import pyarrow

        return None, pairs, lambda schema, rows, _: self._run(sink, pyarrow.record_batch(_LentBatch(schema, rows)))


def _print_rows(lines: str) -> None:
    print(harmless(lines) if is_watched(sys.stdout) else lines, end="", flush=True)


def _warn(message: str) -> None:
    warnings.warn_explicit(harmless(message), StreamWarning, "hitherto", 0)


class Query:
    """A running streaming query. It goes on until it is stopped, fails or runs out of input, even if it is dropped."""

    def __init__(self, handle: object, callbacks: _Callbacks) -> None:
        self._handle = handle
        self._callbacks = callbacks
        self._failure_was_seen = False

    @property
    def id(self) -> str:
        """The same at every restart from one checkpoint."""
        return _native.query_id(self._handle)

    @property
    def status(self) -> dict[str, Any]:
        """What it is doing, which input it waits for, and how many rows it has rejected."""
        status: dict[str, Any] = json.loads(_native.query_status(self._handle))
        return status

    @property
    def recent_progress(self) -> list[dict[str, Any]]:
        """A report on each of the last hundred batches, with Spark's field names."""
        return self._reports(_ALL_REPORTS)

    @property
    def last_progress(self) -> dict[str, Any] | None:
        return next(iter(self._reports(1)), None)

    def _reports(self, count: int) -> list[dict[str, Any]]:
        reports: list[dict[str, Any]] = json.loads(_native.query_progress(self._handle, count))
        return reports

    @property
    def is_active(self) -> bool:
        try:
            return not _native.await_end(self._handle, 0)
        except Error:
            return False

    @contextlib.contextmanager
    def _waiting(self) -> Iterator[None]:
        if threading.get_ident() in self._callbacks.threads:
            raise RuntimeError("A query's own sink cannot wait for it.")
        try:
            yield
        except Error as failure:
            self._failure_was_seen = failure.error_class != "OPERATION_CANCELED"
            raise failure from self._callbacks.raised

    def await_termination(self, timeout: float | None = None) -> bool:
        """Says whether the query ended within `timeout` seconds, and raises its failure. Ctrl-C leaves it running."""
        with self._waiting():
            return _native.await_end(self._handle, -1 if timeout is None else max(timeout, 0))

    def process_all_available(self) -> None:
        """Waits until all that has arrived so far is committed to the sink."""
        with self._waiting():
            _native.catch_up(self._handle)

    def exception(self) -> Error | None:
        """The failure that ended the query, if one has."""
        try:
            self.await_termination(0)
        except Error as failure:
            return failure
        return None

    def stop(self) -> None:
        """Commits what has been done, and ends the query. A failure that nobody has heard of yet is raised."""
        _native.stop(self._handle)
        if threading.get_ident() not in self._callbacks.threads and not self._failure_was_seen:
            self.await_termination()

    def __enter__(self) -> Query:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


# As in Spark, a query does not depend on the user's reference to it.
_running: set[Query] = set()


def _retire(query: Query) -> None:
    try:
        query.stop()
    except Error as failure:
        _warn(f"A streaming query has failed: {failure}")
    _running.discard(query)


@atexit.register
def _stop_all() -> None:
    """No query's thread may call Python once the interpreter is going down."""
    for query in list(_running):
        _retire(query)


os.register_at_fork(after_in_child=lambda: atexit.unregister(_stop_all))


def start_query(
    result: object,
    sink: Sink | None,
    output_mode: str,
    checkpoint: str | os.PathLike[str] | None,
    trigger: Trigger | None,
    options: Mapping[str, object] | None,
    *,
    idle_timeout: Duration | None = None,
    rejects: Sink | None = None,
    rejects_options: Mapping[str, object] | None = None,
    name: str | None = None,
) -> tuple[Query, object]:
    """Without a sink, the second part of the answer is an Arrow stream of the rows."""
    for query in list(_running):
        if not query.is_active:
            _retire(query)
    options = dict(options or {})
    folder = options.pop("checkpointLocation", checkpoint)
    callbacks = _Callbacks()
    handle, rows = _native.start(
        result,
        callbacks.describe(sink, options),
        callbacks.describe(rejects, rejects_options),
        output_mode,
        None if trigger is None else _spell_trigger(trigger),
        None if folder is None else encode_setting(folder),
        None if idle_timeout is None else _spell_duration(idle_timeout),
        name,
        _warn,
    )
    query = Query(handle, callbacks)
    _running.add(query)
    return query, rows


class Batches:
    """The rows of a running query as they come. Closing or dropping this stops the query."""

    def __init__(self, query: Query, rows: object) -> None:
        import pyarrow

        self.query = query
        self._reader = pyarrow.RecordBatchReader.from_stream(StreamCapsule(rows))

    def __iter__(self) -> Batches:
        return self

    def __next__(self) -> pyarrow.RecordBatch:
        try:
            return self._reader.read_next_batch()
        except OSError as broken:  # all that Arrow's interface can say
            raise (self.query.exception() or error_from_message(str(broken))) from None

    def close(self) -> None:
        self._reader.close()
        self.query.stop()

    def __enter__(self) -> Batches:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
