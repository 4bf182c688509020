"""Python values as typed text, which the engine casts and never reads as SQL."""

import sys
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

# The name, the SQL type, the text, and an array's or a map's items.
Parameter = tuple[str | None, str, str | bytes | None, list["Parameter"]]


def _integer(value: int) -> tuple[str, str]:
    if -(2**31) <= value < 2**31:
        return "INT", str(value)
    if -(2**63) <= value < 2**63:
        return "BIGINT", str(value)
    return _decimal(Decimal(value))


def _decimal(value: Decimal) -> tuple[str, str]:
    if not value.is_finite():
        raise ValueError(f"DECIMAL cannot hold {value}.")
    text = f"{value:f}"
    whole, _, fraction = text.lstrip("-0").partition(".")
    return f"DECIMAL({max(len(whole) + len(fraction), 1)},{len(fraction)})", text


def _timestamp(value: datetime) -> tuple[str, str]:
    """One without a zone is read on the connection's clock, as a TIMESTAMP literal is."""
    has_nanoseconds = getattr(value, "nanosecond", 0) != 0  # pandas.Timestamp
    return "TIMESTAMP_LTZ(9)" if has_nanoseconds else "TIMESTAMP_LTZ", value.isoformat()


def _duration(value: timedelta) -> tuple[str, str]:
    sign = "-" if value < timedelta(0) else ""
    length = abs(value)
    minutes, seconds = divmod(length.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return "INTERVAL DAY TO SECOND", f"{sign}{length.days} {hours}:{minutes}:{seconds}.{length.microseconds:06}"


def _scalar(value: object) -> tuple[str, str | bytes | None]:
    match value:
        case None:
            return "VOID", None
        case bool():
            return "BOOLEAN", str(value)
        case str():
            return "STRING", value
        case bytes() | bytearray() | memoryview():
            return "BINARY", bytes(value)
        case Integral():
            return _integer(int(value))
        case Real():
            return "DOUBLE", repr(float(value))
        case Decimal():
            return _decimal(value)
        case datetime():
            return _timestamp(value)
        case date():
            return "DATE", value.isoformat()
        case time():
            return "TIME", value.isoformat()
        case timedelta():
            return _duration(value)
    raise TypeError(f"A {type(value).__name__} cannot be a SQL parameter.")


def _as_builtin(value: Any) -> object:
    """What comes out of a frame: pandas' missing values, and NumPy's arrays and scalars."""
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    # NumPy would turn times of nanoseconds into bare integers.
    if numpy and isinstance(value, numpy.ndarray | numpy.generic):
        if value.dtype.kind in "mM":
            raise TypeError("A NumPy time cannot be a SQL parameter. Pass a datetime or a timedelta.")
        return value.tolist()
    return value


def _encode(name: str | None, value: object) -> Parameter:
    value = _as_builtin(value)
    if isinstance(value, list | tuple):
        return name, "ARRAY", None, [_encode(None, item) for item in value]
    if isinstance(value, dict):
        return name, "MAP", None, [_encode(None, item) for entry in value.items() for item in entry]
    sql_type, text = _scalar(value)
    return name, sql_type, text, []


def encode_arguments(args: Mapping[str, Any] | Sequence[Any] | None) -> list[Parameter]:
    if args is None:
        return []
    if isinstance(args, Mapping):
        return [_encode(name, value) for name, value in args.items()]
    if isinstance(args, str | bytes | set | frozenset):
        raise TypeError("args must be a dict or a list.")
    return [_encode(None, value) for value in args]


def encode_setting(value: object) -> str:
    """The value of a setting or an option."""
    return str(value).lower() if isinstance(value, bool) else str(value)
