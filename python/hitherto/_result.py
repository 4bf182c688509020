from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._arrow import StreamCapsule
from ._display import harmless, with_progress
from ._error import error_from_message
from ._parameters import Parameter
from ._rows import quote_name
from ._stream import Batches, Query, Sink, StreamOptions, Trigger, start_query
from ._values import read_tuples

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    from typing_extensions import Unpack

T = TypeVar("T")

_AT_ONCE, _VARIANT_AS_JSON, _DISTINCT_NAMES = 1, 2, 4  # the flags of hitherto_read
_DEFAULT_CELL_LENGTH = 20
_NOTEBOOK_ROWS, _NOTEBOOK_CELL_LENGTH = 20, 100


class Result:
    """A statement's columns. A query runs each time that its rows are read."""

    def __init__(self, connection: object, handle: object, with_clause: Callable[[str], Result]) -> None:
        self._connection = connection
        self._handle = handle
        self._with_clause = with_clause
        self._showing = threading.Lock()  # the engine keeps one grid for each result

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        """Each column's name and type, as PySpark spells them."""
        return _native.dtypes(self._handle)

    @property
    def columns(self) -> list[str]:
        return [name for name, _ in self.dtypes]

    def show(self, n: int = 20, truncate: bool | int = True) -> None:
        """Prints the first `n` rows as PySpark does, with cells cut to `truncate` characters."""
        length = _DEFAULT_CELL_LENGTH if truncate is True else int(truncate)
        print(self._draw(max(n, 0), max(length, 0), as_html=False))

    def _draw(self, rows: int, cell_length: int, *, as_html: bool) -> str:
        with self._showing:
            return harmless(with_progress(self._connection, _native.show, self._handle, rows, cell_length, as_html))

    def fetchall(self) -> list[tuple[Any, ...]]:
        """Every row, as a tuple of Python values."""
        return self._read(_VARIANT_AS_JSON, read_tuples)

    def to_arrow(self) -> pyarrow.Table:
        """Every row, as a PyArrow table."""
        return self._read(0, _read_table)

    def to_pandas(self) -> pandas.DataFrame:
        """Every row, as a pandas frame. Integers among NULLs are floats, or Int64 if a float would round them."""
        from ._pandas import to_pandas

        return self._read(_VARIANT_AS_JSON, lambda stream: to_pandas(_read_table(stream)))

    def to_polars(self) -> polars.DataFrame:
        """Every row, as a Polars frame. A column whose name is taken gets a suffix, as in `ts_1`."""
        import polars

        return self._read(_VARIANT_AS_JSON | _DISTINCT_NAMES, lambda stream: polars.DataFrame(StreamCapsule(stream)))

    def _read(self, flags: int, convert: Callable[[object], T]) -> T:
        return with_progress(self._connection, lambda: convert(_native.read(self._handle, _AT_ONCE | flags)))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A stream that runs the query as it is read. Its types are the query's, whatever is requested."""
        if self.is_streaming:
            return start_query(self._handle, None, "append", None, None, None)[1]
        return _native.read(self._handle, 0)

    @property
    def is_streaming(self) -> bool:
        return _native.is_stream(self._handle)

    def drop_duplicates(self, subset: str | Sequence[str] | None = None) -> Result:
        """The first row for each value of these columns, or of all."""
        return self._with_clause(_drop_duplicates(subset))

    def drop_duplicates_within_watermark(self, subset: str | Sequence[str] | None = None) -> Result:
        """The same for a stream, forgetting a key once the watermark has passed its first row by the delay."""
        return self._with_clause(f"{_drop_duplicates(subset)} WITHIN WATERMARK")

    def start(
        self,
        sink: Sink,
        output_mode: str = "append",
        checkpoint: str | os.PathLike[str] | None = None,
        trigger: Trigger | None = None,
        options: Mapping[str, object] | None = None,
        **more: Unpack[StreamOptions],
    ) -> Query:
        """Runs a streaming query into "kafka", "delta", "console", or a function that takes each Arrow batch."""
        if sink is None:
            raise TypeError("A query needs a sink. To read its rows, use batches().")
        return start_query(self._handle, sink, output_mode, checkpoint, trigger, options, **more)[0]

    def batches(
        self,
        output_mode: str = "append",
        checkpoint: str | os.PathLike[str] | None = None,
        trigger: Trigger | None = None,
        **more: Unpack[StreamOptions],
    ) -> Batches:
        """Starts a streaming query, and gives its rows as Arrow batches."""
        return Batches(*start_query(self._handle, None, output_mode, checkpoint, trigger, None, **more))

    def __iter__(self) -> Iterator[pyarrow.RecordBatch]:
        return self.batches() if self.is_streaming else _read_batches(self)

    def __repr__(self) -> str:
        columns = ", ".join(f"{name}: {kind}" for name, kind in self.dtypes)
        return harmless(f"Result[{columns}]")

    def _repr_html_(self) -> str | None:
        """The first rows, for a notebook. A stream is not started, and a command only shows what it gave."""
        if self.is_streaming or not self.dtypes:
            return None
        table = self._draw(_NOTEBOOK_ROWS, _NOTEBOOK_CELL_LENGTH, as_html=True)
        # Without these classes, MathJax would typeset whatever lies between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}</div>'


def _read_table(stream: object) -> pyarrow.Table:
    import pyarrow

    return pyarrow.RecordBatchReader.from_stream(StreamCapsule(stream)).read_all()


def _read_batches(result: Result) -> Iterator[pyarrow.RecordBatch]:
    import pyarrow

    try:
        yield from pyarrow.RecordBatchReader.from_stream(result)
    except OSError as broken:
        raise error_from_message(str(broken)) from None


def _drop_duplicates(subset: str | Sequence[str] | None) -> str:
    names = [subset] if isinstance(subset, str) else subset or []
    keys = ", ".join(map(quote_name, names))
    return f"DROP DUPLICATES ({keys})" if keys else "DROP DUPLICATES"


def run_statement(connection: object, sql: str, parameters: list[Parameter]) -> Result:
    def with_clause(clause: str) -> Result:
        return run_statement(connection, f"SELECT * FROM (\n{_native.first_statement(sql)}\n) {clause}", parameters)

    return Result(connection, with_progress(connection, _native.sql, connection, sql, parameters), with_clause)
