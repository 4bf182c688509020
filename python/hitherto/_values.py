"""A result's rows as tuples of Python values."""

from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any, NamedTuple

from . import _native
from ._error import error_of


class Interval(NamedTuple):
    """An interval that has months, which timedelta cannot hold."""

    months: int
    days: int = 0
    microseconds: int = 0


_CLASSES = (date, time, datetime, timedelta, timezone.utc, Decimal, Interval)


def read_tuples(stream: object) -> list[tuple[Any, ...]]:
    rows: list[tuple[Any, ...]] = []
    try:
        while _native.append_rows(stream, rows, _CLASSES):  # other threads get the GIL between batches
            pass
    except OverflowError as column:
        message = f"`{column}` has a value outside Python's years 1 to 9999."
        raise error_of("DATETIME_OVERFLOW", "22008", message) from None
    return rows
