"""A stateful processor's values: between the engine's plain ones and those that PySpark uses."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

# A name, a type as dtypes spells it, and the parts of that type.
Field = tuple[str, str, list["Field"]]
Convert = Callable[[Any], Any]

_EPOCH = datetime(1970, 1, 1)
_EPOCH_DATE = _EPOCH.date()
_MICROSECOND = timedelta(microseconds=1)
_MILLION = 1_000_000


class Row(tuple[Any, ...]):
    """A tuple with named fields, for processors that do without PySpark: `Row(id="a", total=3).total`."""

    __fields__: Sequence[str]

    def __new__(cls, **values: Any) -> Row:
        row = super().__new__(cls, values.values())
        row.__fields__ = list(values)
        return row

    def __getitem__(self, item: Any) -> Any:
        return super().__getitem__(self.__fields__.index(item) if isinstance(item, str) else item)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name not in self.__fields__:
            raise AttributeError(name)
        return self[name]

    def asDict(self) -> dict[str, Any]:
        return dict(zip(self.__fields__, self, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_row, (list(self.__fields__), tuple(self))

    def __repr__(self) -> str:
        return f"Row({', '.join(f'{name}={value!r}' for name, value in self.asDict().items())})"


def _restore_row(names: list[str], values: tuple[Any, ...]) -> Row:
    row = tuple.__new__(Row, values)
    row.__fields__ = names
    return row


def schema_text(schema: Any) -> str:
    """A schema as SQL, from SQL or from one of PySpark's types."""
    return schema if isinstance(schema, str) else _type_text(schema.jsonValue())


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _type_text(described: Any) -> str:
    if isinstance(described, str):
        return described
    if described["type"] == "array":
        return f"ARRAY<{_type_text(described['elementType'])}>"
    if described["type"] == "map":
        return f"MAP<{_type_text(described['keyType'])}, {_type_text(described['valueType'])}>"
    fields = ", ".join(f"{quote_name(field['name'])}: {_type_text(field['type'])}" for field in described["fields"])
    return f"STRUCT<{fields}>"


def family(field: Field) -> str:
    """The type without its parameters, with every timestamp under Arrow's name for it."""
    spelling = field[1]
    if spelling.startswith("timestamp"):
        return ("tsn:" if "(" in spelling else "tsu:") + ("" if "_ntz" in spelling else "UTC")
    if spelling.startswith("interval"):
        return "months" if "year" in spelling or "month" in spelling else "duration"
    return spelling.partition("<")[0].partition("(")[0]


def _same(value: Any) -> Any:
    return value


def _unless_null(convert: Convert | None) -> Convert:
    return (lambda value: None if value is None else convert(value)) if convert else _same


def _each_field(converters: list[Convert], build: Callable[[Iterable[Any]], Any]) -> Convert:
    if all(convert is _same for convert in converters):
        return build
    return lambda values: build([convert(value) for convert, value in zip(converters, values, strict=True)])


def find_zone(name: str) -> tzinfo:
    """The session's time zone, which is a region or an offset."""
    offset = re.fullmatch(r"(?:UTC|GMT|UT)?([+-])(\d\d?):?(\d\d)?", name)
    if not offset:
        return ZoneInfo(name)
    return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))


def zone_for_rows(name: str) -> tzinfo:
    """A moment is the same in any zone, so UTC will do for a name that only Java knows."""
    try:
        return find_zone(name)
    except ZoneInfoNotFoundError:
        return timezone.utc


def _moment(microseconds: int, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(microseconds // _MILLION, zone).replace(microsecond=microseconds % _MILLION)


_READERS: dict[str, Convert] = {
    "date": lambda days: _EPOCH_DATE + timedelta(days),
    "time": lambda nanoseconds: (_EPOCH + timedelta(0, 0, nanoseconds // 1000)).time(),
    "duration": lambda microseconds: timedelta(0, 0, microseconds),
    "decimal": Decimal,
    "tsu:": lambda microseconds: _EPOCH + timedelta(0, 0, microseconds),
    "tsn:": lambda nanoseconds: _EPOCH + timedelta(0, 0, nanoseconds // 1000),
}


def _getter(position: int) -> property:
    return property(lambda row: tuple.__getitem__(row, position))


def _row_class(names: list[str]) -> Any:
    """PySpark's Row if the program uses it, with its names set once for all rows."""
    base = getattr(sys.modules.get("pyspark.sql.types"), "Row", Row)
    getters = {name: _getter(names.index(name)) for name in names if not (name.startswith("__") or hasattr(base, name))}
    return type("Row", (base,), {**getters, "__fields__": names, "__new__": tuple.__new__})


def tuple_reader(field: Field, zone: tzinfo | None = None) -> Convert:
    return _each_field([reader(part, zone) for part in field[2]], tuple)


def reader(field: Field, zone: tzinfo | None = None, *, as_dicts: bool = False) -> Convert:
    """From the engine's value. A struct becomes a Row, or a dict as in pandas. No zone means naive local time."""
    kind, parts = family(field), [reader(part, zone, as_dicts=as_dicts) for part in field[2]]
    names = [part[0] for part in field[2]]
    if kind == "struct":
        build = (lambda values: dict(zip(names, values, strict=True))) if as_dicts else _row_class(names)
        return _unless_null(_each_field(parts, build))
    if kind == "array":
        return _unless_null(lambda items: list(map(parts[0], items)))
    if kind == "map":
        return _unless_null(lambda both: dict(zip(map(parts[0], both[::2]), map(parts[1], both[1::2]), strict=True)))
    if kind.endswith("UTC"):
        return _unless_null(lambda ticks: _moment(ticks // 1000 if kind.startswith("tsn") else ticks, zone))
    return _unless_null(_READERS.get(kind))


def _timestamp_writer(kind: str) -> Convert:
    def write(moment: datetime) -> int:
        # pandas would take a moment without a zone for UTC, where Python takes it for local time.
        plain = datetime.combine(moment.date(), moment.timetz())
        plain = plain.astimezone(timezone.utc) if kind.endswith("UTC") else plain
        microseconds = (plain.replace(tzinfo=None) - _EPOCH) // _MICROSECOND
        return microseconds * 1000 + getattr(moment, "nanosecond", 0) if kind.startswith("tsn") else microseconds

    return write


def _write_time(clock: time) -> int:
    return (datetime.combine(_EPOCH_DATE, clock, tzinfo=None) - _EPOCH) // _MICROSECOND * 1000


def _write_date(day: date) -> int:
    return day.toordinal() - _EPOCH_DATE.toordinal()


_WRITERS: dict[str, Convert] = {
    "date": _write_date,
    "time": _write_time,
    "duration": lambda length: length // _MICROSECOND,
    "decimal": str,
    "binary": lambda data: bytes(memoryview(data)),
    **{kind: _timestamp_writer(kind) for kind in ("tsu:", "tsn:", "tsu:UTC", "tsn:UTC")},
}


def _sequence(items: Any) -> Iterable[Any]:
    if isinstance(items, str | bytes | Mapping):
        raise TypeError(f"The schema needs a list or a tuple where the processor gave a {type(items).__name__}.")
    return items  # type: ignore[no-any-return]


def _struct_writer(field: Field, *, by_name: bool) -> Convert:
    names = [part[0] for part in field[2]]
    write = _each_field([writer(part, by_name=by_name) for part in field[2]], tuple)

    def write_struct(values: Any) -> Any:
        if type(values) is tuple:
            return write(values)
        if by_name and (given := getattr(values, "__fields__", names)) != names:
            values = dict(zip(given, values, strict=True))
        return write(map(values.get, names) if isinstance(values, dict) else _sequence(values))

    return write_struct


def writer(field: Field, *, by_name: bool = False) -> Convert:
    """To the engine's value. As in PySpark, an emitted Row goes by its names and a state's by position."""
    kind = family(field)
    if kind == "struct":
        return _unless_null(_struct_writer(field, by_name=by_name))
    parts = [writer(part, by_name=by_name) for part in field[2]]
    if kind == "array":
        return _unless_null(lambda items: tuple(map(parts[0], _sequence(items))))
    if kind == "map":
        return _unless_null(
            lambda pairs: tuple(item for k, v in dict(pairs).items() for item in (parts[0](k), parts[1](v)))
        )
    return _unless_null(_WRITERS.get(kind))
