from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any, cast

from . import _native
from ._arrow import ArrowStreamSource, export_frame
from ._parameters import encode_arguments, encode_setting
from ._processor import Run, time_mode_number
from ._result import Result, run_statement
from ._rows import quote_name, schema_text
from ._stream import InputStream

# Stands in for `sql` while a pipeline calls a query function.
deferred_sql: ContextVar[Callable[[str, Any], Any] | None] = ContextVar("deferred_sql", default=None)


class Connection:
    """Views, tables and settings. Threads may share one; their statements take turns."""

    def __init__(self, conf: Mapping[str, object] | None = None) -> None:
        self._handle: object | None = _native.connect()
        for key, value in (conf or {}).items():
            _native.change_setting(self._handle, key, encode_setting(value))

    def _open_handle(self) -> object:
        if self._handle is None:
            raise ValueError("The connection is closed.")
        return self._handle

    def sql(self, query: str, args: Mapping[str, Any] | Sequence[Any] | None = None) -> Result:
        """Runs a command, or checks a query that runs when it is read. `args` fills :name or ? markers."""
        if defer := deferred_sql.get():
            return cast(Result, defer(query, args))
        return run_statement(self._open_handle(), query, encode_arguments(args))

    def register(self, name: str, frame: ArrowStreamSource) -> None:
        """Makes a temporary view of a pandas, Polars or PyArrow frame, without copying it."""
        _native.register(self._open_handle(), name, export_frame(frame))

    def input_stream(self, name: str, schema: str) -> InputStream:
        """Makes a temporary view that is a stream of pushed frames. `schema` is as in "sym STRING, ts TIMESTAMP"."""
        return InputStream(_native.input_stream(self._open_handle(), name, schema))

    def transform_with_state(
        self,
        name: str,
        query: str,
        processor: object,
        *,
        group_by: str | Sequence[str],
        output_schema: Any,
        time_mode: str = "None",
        initial_state: str | None = None,
        event_time_column: str | None = None,
        pandas: bool = False,
    ) -> Result:
        """Makes a temporary view of what a PySpark StatefulProcessor emits for a streaming query, and selects from it.

        With `pandas` the processor takes and yields frames, as under transformWithStateInPandas.
        """
        keys = (group_by,) if isinstance(group_by, str) else tuple(group_by)
        shape = (schema_text(output_schema), time_mode_number(time_mode), initial_state, event_time_column)
        _native.transform_with_state(self._open_handle(), name, query, keys, *shape, partial(Run, processor, pandas))
        return self.sql(f"SELECT * FROM {quote_name(name)}")

    def interrupt(self) -> None:
        """Cancels what other threads are running on this connection."""
        _native.interrupt(self._open_handle())

    def close(self) -> None:
        """Frees the tables and threads, once the results are gone too."""
        self._handle = None

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def connect(
    *,
    warehouse: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    conf: Mapping[str, object] | None = None,
) -> Connection:
    """Opens a database, whose tables are in the folder `warehouse`, or else in memory.

    `memory_limit` is a number of bytes, or a size such as "4GB".
    """
    settings = dict(conf or {})
    if warehouse is not None:
        settings["spark.sql.warehouse.dir"] = os.fspath(warehouse)
    if threads is not None:
        settings["hitherto.threads"] = threads
    if memory_limit is not None:
        settings["hitherto.memoryLimit"] = memory_limit
    return Connection(settings)
