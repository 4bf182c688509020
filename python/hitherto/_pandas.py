"""pandas frames to and from Arrow tables.

PyArrow holds the GIL while it reads or makes Python objects, so those columns go a slice at a time, and Ctrl-C is
heard in between.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy
import pandas
import pyarrow
import pyarrow.compute
from pyarrow import types

from ._error import error_of

_SLICE_ROWS = 1 << 14
_QUICK_BYTES = 32 << 20  # are copied before anyone could miss Ctrl-C
_LARGEST_EXACT_FLOAT = 2**53
_MOST_DIGITS = 38


def _read_decimals(values: Any, scale: int) -> Any:
    """PyArrow takes three times as long to infer a decimal's type as to convert it."""
    wide = pyarrow.array(values, pyarrow.decimal128(_MOST_DIGITS, scale), from_pandas=True)
    whole_digits = max(end.adjusted() + 1 for end in pyarrow.compute.min_max(wide).as_py().values())
    return wide.cast(pyarrow.decimal128(max(max(whole_digits, 0) + scale, 1), scale))


def _read_slice(values: Any) -> Any:
    first = next((value for value in values if value is not None), None)
    if isinstance(first, Decimal) and isinstance(exponent := first.as_tuple().exponent, int):
        with suppress(ValueError, TypeError):  # a later value has more digits after its point, or is no decimal
            return _read_decimals(values, max(-exponent, 0))
    return pyarrow.array(values, from_pandas=True)


def _read_column(column: Any) -> Any:
    if column.dtype != object or column.empty:
        return pyarrow.array(column)
    values = column.to_numpy()
    slices = [_read_slice(values[start : start + _SLICE_ROWS]) for start in range(0, len(values), _SLICE_ROWS)]
    return pyarrow.concat_tables([pyarrow.table({"": part}) for part in slices], promote_options="permissive")[0]


def _read_named_column(name: object, column: Any) -> Any:
    try:
        return _read_column(column)
    except (ValueError, TypeError, NotImplementedError, OverflowError) as fault:
        message = f"The values in the column `{name}` fit no one SQL type: {fault}"
        raise error_of("UNSUPPORTED_ARROWTYPE", "0A000", message) from None


def from_pandas(frame: pandas.DataFrame) -> pyarrow.Table:
    """The frame's columns, and then those levels of its index that have a name of their own."""
    columns = list(frame.items())
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            columns.append((name, frame.index.get_level_values(level)))
    arrays = [_read_named_column(name, column) for name, column in columns]
    if not arrays:
        return pyarrow.table({"": pyarrow.nulls(len(frame))}).select([])
    return pyarrow.table(arrays, names=[str(name) for name, _ in columns])


def _needs_objects(kind: Any) -> bool:
    """Dates are left out: PyArrow makes one object for each day, and so is quick."""
    if types.is_string(kind):
        return bool(pandas.Index([""]).dtype == object)  # before pandas 3
    return bool(types.is_decimal(kind) or types.is_nested(kind) or types.is_binary(kind) or types.is_time(kind))


def _would_round(column: Any) -> bool:
    """Integers become floats in a column that has a NULL."""
    if not types.is_int64(column.type) or not 0 < column.null_count < len(column):
        return False
    return any(abs(end) > _LARGEST_EXACT_FLOAT for end in pyarrow.compute.min_max(column).as_py().values())


def _write_exactly(column: Any) -> Any:
    if types.is_int64(column.type):
        return column.to_pandas(types_mapper={column.type: pandas.Int64Dtype()}.get)
    objects = numpy.empty(len(column), object)
    for start in range(0, len(column), _SLICE_ROWS):
        part = column.slice(start, _SLICE_ROWS).to_pandas(integer_object_nulls=True)
        objects[start : start + _SLICE_ROWS] = part.to_numpy()
    return pandas.Series(objects, dtype=object, copy=False)


def _write_plainly(table: pyarrow.Table) -> Any:
    if table.get_total_buffer_size() < _QUICK_BYTES:
        return table.to_pandas()
    helper = ThreadPoolExecutor(1)
    try:
        return helper.submit(table.to_pandas).result()
    finally:
        helper.shutdown(wait=False)


def to_pandas(table: pyarrow.Table) -> pandas.DataFrame:
    exact = {
        number: _write_exactly(column)
        for number, column in enumerate(table.columns)
        if _needs_objects(column.type) or _would_round(column)
    }
    plain = _write_plainly(table.select([number for number in range(table.num_columns) if number not in exact]))
    if not exact:
        return plain
    others = (column for _, column in plain.items())
    columns = {number: exact[number] if number in exact else next(others) for number in range(table.num_columns)}
    frame = pandas.DataFrame(columns, copy=False)
    frame.columns = table.column_names
    return frame
