"""A stateful processor's rows as pandas frames, with the dtypes that PySpark gives them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy
import pandas

from ._rows import Convert, Field, family, find_zone, reader, writer

_INTEGERS = {"tinyint": "int8", "smallint": "int16", "int": "int32", "bigint": "int64"}
_NUMBERS = {**_INTEGERS, "float": "float32", "double": "float64"}
_TIMES = {"tsu": "datetime64[us]", "tsn": "datetime64[ns]", "duration": "timedelta64[us]"}
_NOT_A_TIME = numpy.iinfo("int64").min


def _time_dtype(kind: str) -> str:
    return _TIMES.get(kind.partition(":")[0], "")


def _objects(values: Sequence[Any]) -> Any:
    return numpy.fromiter(values, object, len(values))


def _read_times(values: Sequence[Any], kind: str, zone: str) -> Any:
    times = numpy.array([_NOT_A_TIME if value is None else value for value in values], "int64").view(_time_dtype(kind))
    if kind.endswith("UTC") and zone != "UTC":
        return pandas.DatetimeIndex(times, tz="UTC").tz_convert(find_zone(zone)).tz_localize(None)
    return times


def _column_reader(field: Field, zone: str) -> Convert:
    kind, read = family(field), reader(field, as_dicts=True)
    if kind in _INTEGERS:
        return lambda values: numpy.array(values, "float64" if None in values else _INTEGERS[kind])
    if kind in _NUMBERS:
        return lambda values: numpy.array(values, _NUMBERS[kind])
    if _time_dtype(kind):
        return lambda values: _read_times(values, kind, zone)
    if kind in ("boolean", "string"):
        return list
    if kind == "array":
        read_elements = _column_reader(field[2][0], zone)
        return lambda values: _objects(
            [items if items is None else numpy.asarray(read_elements(items)) for items in values]
        )
    return lambda values: _objects(list(map(read, values)))


def _whole(number: Any) -> Any:
    """pandas keeps integers as floats in a column that has a gap."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _column_writer(field: Field, zone: str) -> Convert:
    kind = family(field)
    write = _whole if kind in _INTEGERS else writer(field, by_name=True)

    def write_column(column: Any) -> list[Any]:
        if kind.endswith("UTC"):
            column = pandas.to_datetime(column)
            column = column if column.dt.tz else column.dt.tz_localize(find_zone(zone), ambiguous=False)
        return [
            None if gap else write(value) for value, gap in zip(column.tolist(), column.isna().tolist(), strict=True)
        ]

    return write_column


def frame_reader(row: Field, zone: str) -> Convert:
    names, readers = [part[0] for part in row[2]], [_column_reader(part, zone) for part in row[2]]

    def read_frame(rows: Sequence[tuple[Any, ...]]) -> list[Any]:
        columns = [read(values) for read, values in zip(readers, zip(*rows, strict=True), strict=True)]
        if len(set(names)) == len(names):
            return [pandas.DataFrame(dict(zip(names, columns, strict=True)), copy=False)]
        return [pandas.DataFrame(dict(enumerate(columns))).set_axis(names, axis="columns")]

    return read_frame


def frame_writer(row: Field, zone: str) -> Convert:
    """Columns go by their names, or by position if they are not named with strings."""
    names, writers = [part[0] for part in row[2]], [_column_writer(part, zone) for part in row[2]]

    def write_frame(frame: Any) -> Iterator[tuple[Any, ...]]:
        if not isinstance(frame, pandas.DataFrame):
            raise TypeError(f"A pandas processor yields DataFrames, not a {type(frame).__name__}.")
        if frame.empty:
            return iter(())
        labels = names if any(isinstance(label, str) for label in frame.columns) else frame.columns
        return zip(*(write(frame[label]) for write, label in zip(writers, labels, strict=True)), strict=True)

    return write_frame
