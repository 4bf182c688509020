"""Runs a class written for PySpark's transformWithState. The method names are PySpark's."""

from __future__ import annotations

import copy
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any

from . import _native
from ._error import error_of
from ._rows import Convert, Field, reader, schema_text, tuple_reader, writer, zone_for_rows

_TIME_MODES = ["none", "processingtime", "eventtime"]
_VALUE, _LIST, _MAP = range(3)
_HAS, _GET, _ITEMS, _PUT, _REMOVE = range(5)

Values = tuple[Any, ...]


def time_mode_number(name: str) -> int:
    if name.lower() not in _TIME_MODES:
        message = f"The time mode must be None, ProcessingTime or EventTime, not {name!r}."
        raise error_of("STATEFUL_PROCESSOR_UNKNOWN_TIME_MODE", "42802", message)
    return _TIME_MODES.index(name.lower())


class _State:
    def __init__(self, handle: object, state: object, key: Field, value: Field) -> None:
        self._handle, self._state = handle, state
        self._read, self._write = tuple_reader(value), writer(value)

    def _use(self, operation: int, *arguments: Any) -> Any:
        return _native.use_state(self._handle, self._state, operation, *arguments)

    def _get(self, key: Values | None) -> Values | None:
        found = self._use(_GET, key)
        return found and self._read(found)  # type: ignore[no-any-return]

    def exists(self) -> bool:
        return bool(self._use(_HAS))

    def clear(self) -> None:
        self._use(_REMOVE)


class ValueState(_State):
    def get(self) -> Values | None:
        return self._get(None)

    def update(self, newValue: Values) -> None:
        self._use(_PUT, None, self._write(newValue))


class ListState(_State):
    def get(self) -> Iterator[Values]:
        return map(self._read, self._use(_ITEMS))

    def put(self, newState: Iterable[Values]) -> None:
        self.clear()
        self.appendList(newState)

    def appendValue(self, newState: Values) -> None:
        self._use(_PUT, None, self._write(newState))

    def appendList(self, newState: Iterable[Values]) -> None:
        for value in newState:
            self.appendValue(value)


class MapState(_State):
    def __init__(self, handle: object, state: object, key: Field, value: Field) -> None:
        super().__init__(handle, state, key, value)
        self._read_key, self._write_key = tuple_reader(key), writer(key)

    def getValue(self, key: Values) -> Values | None:
        return self._get(self._write_key(key))

    def containsKey(self, key: Values) -> bool:
        return bool(self._use(_HAS, self._write_key(key)))

    def updateValue(self, key: Values, value: Values) -> None:
        self._use(_PUT, self._write_key(key), self._write(value))

    def removeKey(self, key: Values) -> None:
        self._use(_REMOVE, self._write_key(key))

    def iterator(self) -> Iterator[tuple[Values, Values]]:
        both = self._use(_ITEMS)
        return zip(map(self._read_key, both[::2]), map(self._read, both[1::2]), strict=True)

    def keys(self) -> Iterator[Values]:
        return (key for key, _ in self.iterator())

    def values(self) -> Iterator[Values]:
        return (value for _, value in self.iterator())


class StatefulProcessorHandle:
    def __init__(self, handle: object) -> None:
        self._handle = handle

    def _declare(
        self, name: str, kind: int, key_schema: str | None, schema: Any, ttl: int | None
    ) -> tuple[object, object, Field, Field]:
        return self._handle, *_native.declare_state(self._handle, name, kind, key_schema, schema_text(schema), ttl or 0)

    def getValueState(self, stateName: str, schema: Any, ttlDurationMs: int | None = None) -> ValueState:
        return ValueState(*self._declare(stateName, _VALUE, None, schema, ttlDurationMs))

    def getListState(self, stateName: str, schema: Any, ttlDurationMs: int | None = None) -> ListState:
        return ListState(*self._declare(stateName, _LIST, None, schema, ttlDurationMs))

    def getMapState(
        self, stateName: str, userKeySchema: Any, valueSchema: Any, ttlDurationMs: int | None = None
    ) -> MapState:
        return MapState(*self._declare(stateName, _MAP, schema_text(userKeySchema), valueSchema, ttlDurationMs))

    def deleteIfExists(self, stateName: str) -> None:
        _native.delete_state(self._handle, stateName)

    def registerTimer(self, expiryTimestampMs: int) -> None:
        _native.set_timer(self._handle, expiryTimestampMs, True)

    def deleteTimer(self, expiryTimestampMs: int) -> None:
        _native.set_timer(self._handle, expiryTimestampMs, False)

    def listTimers(self) -> Iterator[int]:
        return iter(_native.list_timers(self._handle))


@dataclass
class TimerValues:
    _processing_time: int
    _watermark: int

    def getCurrentProcessingTimeInMs(self) -> int:
        return self._processing_time

    def getCurrentWatermarkInMs(self) -> int:
        return self._watermark


@dataclass
class ExpiredTimerInfo:
    _expiry: int

    def getExpiryTimeInMs(self) -> int:
        return self._expiry


def _rows_reader(row: Field, zone: str) -> Convert:
    read = reader(row, zone_for_rows(zone))
    return lambda rows: map(read, rows)


def _rows_writer(row: Field, zone: str) -> Convert:
    write = writer(row, by_name=True)
    return lambda given: (write(given),)


class Run:
    """One query's copy of the processor. The engine calls these methods."""

    def __init__(
        self,
        processor: Any,
        pandas: bool,
        handle: object,
        key: Field,
        row: Field,
        first: Field,
        output: Field,
        zone: str,
    ) -> None:
        make_reader, make_writer = _rows_reader, _rows_writer
        if pandas:
            from ._pandas_rows import frame_reader, frame_writer

            make_reader, make_writer = frame_reader, frame_writer
        self._processor, self._handle = copy.copy(processor), handle
        self._read_key = tuple_reader(key, None if pandas else zone_for_rows(zone))
        self._read_rows, self._read_initial = make_reader(row, zone), make_reader(first, zone)
        self._write = make_writer(output, zone)

    def init(self) -> None:
        self._processor.init(StatefulProcessorHandle(self._handle))

    def _emit(self, output: Iterable[Any] | None) -> None:
        for part in () if output is None else output:
            for row in self._write(part):
                _native.emit(self._handle, row)

    def handle_rows(self, key: Values, rows: tuple[Values, ...], now: int, watermark: int) -> None:
        times = TimerValues(now, watermark)
        self._emit(self._processor.handleInputRows(self._read_key(key), iter(self._read_rows(rows)), times))

    def handle_initial_state(self, key: Values, rows: tuple[Values, ...], now: int, watermark: int) -> None:
        for part in self._read_initial(rows) if hasattr(self._processor, "handleInitialState") else ():
            self._processor.handleInitialState(self._read_key(key), part, TimerValues(now, watermark))

    def handle_timer(self, key: Values, expiry: int, now: int, watermark: int) -> None:
        if handler := getattr(self._processor, "handleExpiredTimer", None):
            times, timer = TimerValues(now, watermark), ExpiredTimerInfo(expiry)
            self._emit(handler(key=self._read_key(key), timerValues=times, expiredTimerInfo=timer))

    def close(self) -> None:
        if hasattr(self._processor, "close"):
            self._processor.close()


def describe_failure(raised: BaseException, trace: TracebackType | None) -> str:
    """The exception, and the innermost lines outside this package that led to it."""
    frames = [frame for frame in traceback.extract_tb(trace) if Path(frame.filename).parent != Path(__file__).parent]
    return "".join([*traceback.format_exception_only(raised), *traceback.format_list(frames[-3:])]).rstrip()
