"""pandas' merge_asof. The engine sees only the times and keys, and says which right row each left row takes.
The frames' own library then fetches those rows, so every column keeps its type."""

from __future__ import annotations

import datetime
import difflib
import numbers
import sys
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from ._connection import connect

_NANOSECONDS = {"ns": 1, "us": 1_000, "ms": 1_000_000, "s": 1_000_000_000, "day": 86_400_000_000_000}
_COMPARISONS = {
    "backward": ("l.t > r.t", "l.t >= r.t"),
    "forward": ("l.t < r.t", "l.t <= r.t"),
    "nearest": ("l.t NEAREST r.t EXCLUDE EQUAL", "l.t NEAREST r.t"),
}
_INDEX = object()  # stands for a pandas index among the names of columns


@dataclass
class _Side:
    """A PyArrow table. The subclasses are for the other kinds of frame."""

    frame: Any
    time: Any
    keys: list[Any]

    no_match = "NULL"  # in place of a row's number

    def names(self) -> list[Any]:
        return list(self.frame.schema.names)

    def column(self, name: Any) -> Any:
        return self.frame[name]

    def check_columns(self, side: str) -> None:
        known = self.names()
        for name in (self.time, *self.keys):
            if name is not _INDEX and name not in known:
                close = difflib.get_close_matches(str(name), list(map(str, known)), n=1)
                meant = f" Did you mean `{close[0]}`?" if close else ""
                raise KeyError(f"The {side} frame has no column `{name}`.{meant}")

    def joined(self, right: _Side, kept: list[Any], matches: Any, names: list[Any]) -> Any:
        import pyarrow

        added = right.frame.select(kept).take(matches)
        return pyarrow.table(self.frame.columns + added.columns, names=names)


class _PolarsSide(_Side):
    def names(self) -> list[Any]:
        return list(self.frame.columns)

    def column(self, name: Any) -> Any:
        import pyarrow

        return pyarrow.table(self.frame.select(self.frame[name]))[0]

    def joined(self, right: _Side, kept: list[Any], matches: Any, names: list[Any]) -> Any:
        import polars

        rows = polars.Series(matches)
        columns = self.frame.get_columns() + [right.frame[name].gather(rows) for name in kept]
        return polars.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])


class _PandasSide(_Side):
    no_match = "-1"

    def names(self) -> list[Any]:
        return list(self.frame.columns)

    def column(self, name: Any) -> Any:
        import pyarrow

        if name is _INDEX:
            return pyarrow.array(self.frame.index)
        return pyarrow.array(self.frame[name])

    def joined(self, right: _Side, kept: list[Any], matches: Any, names: list[Any]) -> Any:
        import numpy
        import pandas

        rows = numpy.concatenate([numpy.zeros(0, "intp"), *(chunk.to_numpy() for chunk in matches.chunks)])
        uses_index = self.time is _INDEX or right.time is _INDEX
        index = self.frame.index if uses_index else pandas.RangeIndex(len(rows))
        parts = [self.frame.set_axis(index)]
        for name, column in right.frame.items():
            if self.time is _INDEX and name == right.time:  # pandas puts the left's times here
                parts.append(index.to_series())
            elif name in kept:
                values = (
                    column.to_numpy() if isinstance(column.array, pandas.arrays.NumpyExtensionArray) else column.array
                )
                taken = pandas.api.extensions.take(values, rows, allow_fill=True)
                parts.append(pandas.Series(taken, index, dtype=taken.dtype, copy=False))
        return pandas.concat(parts, axis="columns").set_axis(names, axis="columns")


def _side_of(frame: Any, time: Any, keys: list[Any]) -> _Side:
    import pyarrow

    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(frame, pandas.DataFrame | pandas.Series):
        levels = [name for name in frame.index.names if name is not None and name in (time, *keys)]
        frame = pandas.DataFrame(frame)
        levels = [name for name in levels if name not in frame.columns]
        return _PandasSide(frame.reset_index(levels) if levels else frame, time, keys)
    if time is _INDEX:
        raise ValueError("Only a pandas frame has an index to merge on.")
    if polars and isinstance(frame, polars.DataFrame):
        return _PolarsSide(frame, time, keys)
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"merge_asof takes pandas, Polars or Arrow frames, not {type(frame).__name__}.")
    return _Side(pyarrow.table(frame), time, keys)


def _as_list(names: Any) -> list[Any]:
    if names is None:
        return []
    return list(names) if isinstance(names, list | tuple) else [names]


def _shared_names(left: Any, right: Any) -> list[Any]:
    others = _side_of(right, None, []).names()
    return [name for name in _side_of(left, None, []).names() if name in others]


def _choose_times(on: Any, sides: list[tuple[Any, bool]], left: Any, right: Any) -> list[Any]:
    given = [_as_list(name) + [_INDEX] * is_index for name, is_index in sides]
    if on is not None and any(given):
        raise ValueError("Pass `on`, or else left_on or left_index with right_on or right_index.")
    if not any(given):
        shared = _shared_names(left, right) if on is None else _as_list(on)
        given = [shared, shared]
    if any(len(names) != 1 for names in given):
        raise ValueError("Each frame needs exactly one column, or its index, to merge on.")
    return [names[0] for names in given]


def _choose_keys(by: Any, left_by: Any, right_by: Any) -> list[list[Any]]:
    if by is not None and (left_by is not None or right_by is not None):
        raise ValueError("Pass `by`, or else left_by with right_by.")
    keys = [_as_list(by) or _as_list(left_by), _as_list(by) or _as_list(right_by)]
    if len(keys[0]) != len(keys[1]):
        raise ValueError("left_by and right_by must name as many columns as each other.")
    return keys


def _unit_of(kind: Any) -> str:
    return str(getattr(kind, "unit", "day" if kind.bit_width == 32 else "ms"))


def _as_numbers(left: Any, right: Any) -> tuple[Any, Any, str | None]:
    """Times become counts of their finer unit, which is given too."""
    import pyarrow

    kinds = [left.type, right.type]
    if all(
        pyarrow.types.is_integer(kind) or pyarrow.types.is_floating(kind) or pyarrow.types.is_decimal(kind)
        for kind in kinds
    ):
        return _signed(left), _signed(right), None
    families = {(type(kind), getattr(kind, "tz", None) is None) for kind in kinds}
    if len(families) > 1 or not all(pyarrow.types.is_temporal(kind) for kind in kinds):
        raise ValueError(f"Cannot merge on {left.type} and {right.type}: both must be numbers, or times of one kind.")
    finer = min(kinds, key=lambda kind: _NANOSECONDS[_unit_of(kind)])
    count = f"int{finer.bit_width}"
    return left.cast(finer).cast(count), right.cast(finer).cast(count), _unit_of(finer)


def _signed(values: Any) -> Any:
    return values.cast("int64") if str(values.type) == "uint64" else values


def _tolerance_in(unit: str | None, tolerance: Any) -> int | float:
    amount: int | float
    if unit and isinstance(tolerance, datetime.timedelta):
        microseconds = (tolerance.days * 86_400 + tolerance.seconds) * 1_000_000 + tolerance.microseconds
        amount = (microseconds * 1_000 + getattr(tolerance, "nanoseconds", 0)) // _NANOSECONDS[unit]
    elif not unit and isinstance(tolerance, numbers.Real):
        amount = int(tolerance) if isinstance(tolerance, numbers.Integral) else float(tolerance)
    else:
        raise ValueError(f"The tolerance must be {'a timedelta' if unit else 'a number'}, not {tolerance!r}.")
    if not amount >= 0:
        raise ValueError("The tolerance must be zero or more.")
    return amount


def _find_matches(left: _Side, right: _Side, comparison: str, tolerance: Any) -> Any:
    """For each left row, the number of its right row."""
    import numpy
    import pyarrow

    with ThreadPoolExecutor(1) as helper:
        numbering = helper.submit(
            numpy.arange, len(right.frame), dtype="int32" if len(right.frame) < 2**31 else "int64"
        )
        left_time, right_time, unit = _as_numbers(left.column(left.time), right.column(right.time))
    keys = [f"k{number}" for number in range(len(left.keys))]
    query = f"SELECT coalesce(r.row, {left.no_match}) FROM l LEFT ASOF JOIN r MATCH_CONDITION ({comparison})"
    arguments = {}
    if tolerance is not None:
        query += " TOLERANCE :tolerance"
        arguments["tolerance"] = _tolerance_in(unit, tolerance)
    if keys:
        query += " ON " + " AND ".join(f"l.{key} <=> r.{key}" for key in keys)
    with connect(conf={"hitherto.asof.keepIndexes": False}) as db:
        db.register("l", pyarrow.table([left_time, *map(left.column, left.keys)], names=["t", *keys]))
        right_columns = [numbering.result(), right_time, *map(right.column, right.keys)]
        db.register("r", pyarrow.table(right_columns, names=["row", "t", *keys]))
        return db.sql(query, arguments).to_arrow()[0]


def _result_names(left: list[Any], right: list[Any], suffixes: Sequence[str | None]) -> list[Any]:
    if isinstance(suffixes, str) or len(suffixes) != 2:
        raise ValueError("Pass two suffixes, one for each frame.")
    shared = set(left) & set(right)
    names = [
        f"{name}{suffix}" if suffix and name in shared else name
        for side, suffix in zip((left, right), suffixes, strict=True)
        for name in side
    ]
    if len(set(names)) < len(set(left)) + len(set(right)):
        raise ValueError(f"The suffixes {suffixes!r} do not tell apart the columns {sorted(map(str, shared))}.")
    return names


def merge_asof(
    left: Any,
    right: Any,
    on: Hashable | None = None,
    left_on: Hashable | None = None,
    right_on: Hashable | None = None,
    left_index: bool = False,
    right_index: bool = False,
    by: Any = None,
    left_by: Any = None,
    right_by: Any = None,
    suffixes: Sequence[str | None] = ("_x", "_y"),
    tolerance: float | datetime.timedelta | None = None,
    allow_exact_matches: bool = True,
    direction: str = "backward",
) -> Any:
    """Gives each left row the closest right row, as pandas.merge_asof does, but neither frame needs to be sorted.

    The frames are both pandas, both Polars or both Arrow, and so is the result. Its rows are in the left's order.
    """
    if direction not in _COMPARISONS:
        raise ValueError(f"The direction is backward, forward or nearest, not {direction!r}.")
    if allow_exact_matches not in (True, False):
        raise ValueError(f"allow_exact_matches is True or False, not {allow_exact_matches!r}.")
    times = _choose_times(on, [(left_on, left_index), (right_on, right_index)], left, right)
    first, second = map(_side_of, (left, right), times, _choose_keys(by, left_by, right_by))
    if type(first) is not type(second):
        raise TypeError(f"Both frames must be of one kind, not {type(left)} and {type(right)}.")
    first.check_columns("left")
    second.check_columns("right")
    pairs = zip([first.time, *first.keys], [second.time, *second.keys], strict=True)
    merged = [mine for mine, other in pairs if mine == other]
    kept = [name for name in second.names() if name not in merged]
    names = _result_names(first.names(), kept, suffixes)
    matches = _find_matches(first, second, _COMPARISONS[direction][bool(allow_exact_matches)], tolerance)
    return first.joined(second, kept, matches, names)
