"""transformWithState. tests/long/test_against_spark.py compares it with Spark itself."""

import gc
import random
import weakref
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import pandas
import pyarrow
import pytest
from helpers import wait_until
from streaming import Collected, refused

import hitherto
from hitherto import Row

pytestmark = pytest.mark.filterwarnings("ignore::hitherto.StreamWarning")

EVENTS = "SELECT * FROM STREAM events WATERMARK ts DELAY OF INTERVAL 0 SECONDS"


class Processor:
    """Is made of functions, which get the processor first."""

    def __init__(self, init=None, rows=None, timer=None):
        self.on_init, self.on_rows, self.on_timer = init, rows, timer

    def init(self, handle):
        self.handle = handle
        self.state = self.on_init and self.on_init(handle)

    def handleInputRows(self, key, rows, timerValues):
        self.times = timerValues
        return self.on_rows(self, key, rows)

    def handleExpiredTimer(self, key, timerValues, expiredTimerInfo):
        return self.on_timer(self, key, expiredTimerInfo.getExpiryTimeInMs())


class Total:
    def init(self, handle):
        self.total = handle.getValueState("total", "sum BIGINT")

    def handleInitialState(self, key, initialState, timerValues):
        self.total.update((initialState.start,))

    def handleInputRows(self, key, rows, timerValues):
        self.total.update(((self.total.get() or (0,))[0] + sum(row.n for row in rows),))
        yield Row(n=self.total.get()[0], id=key[0])


class Running:
    def __init__(self, db, processor, checkpoint=None, then=None, query=EVENTS, **options):
        self.feed, self.sink = db.input_stream("events", "id STRING, ts TIMESTAMP, n BIGINT"), Collected()
        options = {"group_by": "id", "output_schema": "id STRING, n BIGINT"} | options
        live = db.transform_with_state("processed", query, processor, **options)
        self.query = (db.sql(then) if then else live).start(self.sink, checkpoint=checkpoint)

    def push(self, *rows):
        """Takes (id, seconds, n), and gives the rows that follow."""
        ids, seconds, numbers = zip(*rows, strict=True)
        times = pyarrow.array(seconds, pyarrow.timestamp("s", "UTC"))
        self.sink.batches.clear()
        self.feed.push(pyarrow.table({"id": pyarrow.array(ids, "string"), "ts": times, "n": numbers}))
        self.query.process_all_available()
        return self.sink.tuples()

    def state(self):
        return self.query.last_progress["stateOperators"][0]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.query.stop()


def test_state_outlasts_a_restart_and_starts_from_the_initial_state_once(db, tmp_path):
    initial = "SELECT 'a' AS id, 100 AS start"
    with Running(db, Total(), tmp_path, initial_state=initial) as run:
        assert run.push(("a", 1, 1), (None, 1, 5), ("a", 1, 2)) == [("a", 103), (None, 5)]
    with Running(db, Total(), tmp_path, then="SELECT n FROM processed WHERE n > 6", initial_state=initial) as run:
        assert run.push(("a", 1, 1), (None, 1, 1), ("b", 1, 7)) == [(104,), (7,)]


def test_lists_and_maps_agree_with_pythons_across_restarts(tmp_path):
    chance, model = random.Random(3), {}

    def declare(handle):
        return handle.getListState("list", "text STRING"), handle.getMapState("map", "k INT", "text STRING")

    def change(self, key, rows):
        (listed, mapped), (items, pairs) = self.state, model.setdefault(key, ([], {}))
        for _ in rows:
            k, value, draw = (chance.randrange(-40, 40),), ("x" * chance.randrange(60),), chance.random()
            assert (mapped.containsKey(k), mapped.getValue(k)) == (k in pairs, pairs.get(k))
            if draw < 0.6:
                listed.appendValue(value), items.append(value)
                mapped.updateValue(k, value), pairs.update({k: value})
            elif draw < 0.98:
                mapped.removeKey(k), pairs.pop(k, None)
            else:
                del items[::2]
                listed.put(items), mapped.clear(), pairs.clear()
        assert (list(listed.get()), list(mapped.iterator())) == (items, sorted(pairs.items()))
        assert (listed.exists(), mapped.exists()) == (bool(items), bool(pairs))
        yield key[0], len(items)

    for _ in range(3):
        db = hitherto.connect(conf={"hitherto.batchRows": 7})
        with Running(db, Processor(declare, change), tmp_path) as run:
            for _ in range(10):
                assert run.push(*((chance.choice("abcd"), 1, 1) for _ in range(100)))


def test_event_timers_fire_once_in_order_and_late_rows_are_counted(db, tmp_path):
    def set_timers(self, key, rows):
        for row in rows:
            (self.handle.registerTimer if row.n > 0 else self.handle.deleteTimer)(abs(row.n) * 1000)

    def start():
        processor = Processor(None, set_timers, lambda self, key, expiry: [(key[0], expiry)])
        return Running(db, processor, tmp_path, time_mode="EventTime")

    with start() as run:
        assert (
            run.push(("a", 1, 9), ("b", 1, 7), ("a", 1, 5), ("a", 1, 5), ("b", 1, 6), ("b", 2, 20), ("b", 2, -6)) == []
        )
    with start() as run:
        assert run.push(("c", 9, 30), ("late", 2, 3)) == [("a", 5000), ("b", 7000), ("a", 9000)]
        assert (run.state()["numRowsTotal"], run.state()["numRowsDroppedByWatermark"]) == (2, 1)
        run.feed.close()
        run.query.await_termination()
        assert run.sink.tuples()[3:] == [("b", 20000), ("c", 30000)]


def test_processing_timers_and_ttl_need_no_more_rows(db):
    def declare(handle):
        return handle.getListState("brief", "n BIGINT", 30), handle.getValueState("lasting", "n BIGINT", 10**7)

    def remember(self, key, rows):
        self.state[0].appendValue((1,)), self.state[1].update((2,))
        self.handle.registerTimer(self.times.getCurrentProcessingTimeInMs() + 30)
        yield from (("before", n) for (n,) in self.state[0].get())

    def recall(self, key, expiry):
        yield from (("after", n) for (n,) in [*self.state[0].get(), self.state[1].get()])

    with Running(db, Processor(declare, remember, recall), time_mode="ProcessingTime") as run:
        run.push(("a", 1, 1))
        wait_until(lambda: len(run.sink.tuples()) > 1)
        assert run.sink.tuples() == [("before", 1), ("after", 2)]


@pytest.mark.parametrize("ttl", [None, 1])
def test_state_counts_against_the_budget_until_it_is_cleared_or_expires(ttl):
    def hoard(self, key, rows):
        self.state.appendList([("x" * 10_000,)] * next(rows).n)
        if key == ("cleared",):
            self.state.clear()

    db = hitherto.connect(memory_limit="64MB", threads=2)
    processor = Processor(lambda handle: handle.getListState("list", "text STRING", ttl), hoard)
    with Running(db, processor, time_mode="ProcessingTime") as run:
        for _ in range(20):
            run.push(("expiring" if ttl else "cleared", 1, 800))
        with refused("OUT_OF_MEMORY"):
            run.push(("kept", 1, 8000))


def test_values_of_every_type_come_back(db):
    values = {
        "BOOLEAN": True,
        "TINYINT": -128,
        "FLOAT": 0.5,
        "DECIMAL(30,2)": Decimal("1234567890123456789012.50"),
        "STRING": "é\0",
        "BINARY": b"\xff",
        "DATE": date(1, 2, 3),
        "TIME": time(23, 59, 59, 999_999),
        "TIMESTAMP_NTZ": datetime(1969, 12, 31, 23, 59, 59, 1),
        "INTERVAL DAY TO SECOND": timedelta(-1, 2, 3),
        "ARRAY<ARRAY<INT>>": [[1, None], None, []],
        "MAP<STRING, DATE>": {"a": date(2020, 1, 1), "b": None},
    }
    schema = ", ".join(f"c{i} {name}" for i, name in enumerate(values))
    rows = [tuple(values.values()), (None,) * len(values)]

    def store(self, key, _):
        self.state.put(rows)
        assert list(self.state.get()) == rows
        return rows

    with Running(db, Processor(lambda handle: handle.getListState("all", schema), store), output_schema=schema) as run:
        full, empty = run.push(("a", 1, 1))
    assert (full[:-1], dict(full[-1]), empty) == (rows[0][:-1], rows[0][-1], rows[1])


def test_pandas_frames_are_on_the_sessions_clock():
    def summarise(self, key, frames):
        [frame] = frames
        assert (str(frame["n"].dtype), frame["ts"].iloc[0]) == ("float64", pandas.Timestamp("1970-01-01 09:00:01"))
        yield frame.assign(n=frame["n"] * 2)[["ts", "n", "id"]]

    db = hitherto.connect(conf={"spark.sql.session.timeZone": "Asia/Tokyo"})
    with Running(db, Processor(None, summarise), pandas=True, output_schema="id STRING, n INT, ts TIMESTAMP") as run:
        moment = datetime.fromtimestamp(1, timezone.utc)
        assert run.push(("a", 1, 4), ("a", 1, None)) == [("a", 8, moment), ("a", None, moment)]


def test_the_outputs_event_time_closes_windows_and_must_not_be_late(db):
    def restamp(self, key, rows):
        return (Row(at=row.ts + timedelta(seconds=row.n)) for row in rows)

    then = "SELECT unix_seconds(window.end), count(*) FROM processed GROUP BY window(at, '10 seconds')"
    options = {"output_schema": "at TIMESTAMP", "time_mode": "EventTime", "event_time_column": "at"}
    with Running(db, Processor(None, restamp), then=then, **options) as run:
        assert run.push(("a", 1, 0), ("b", 2, 5), ("a", 3, 8)) == []
        assert run.push(("a", 10, 0)) == [(10, 2)]
        with refused("EMITTING_ROWS_OLDER_THAN_WATERMARK_NOT_ALLOWED"):
            run.push(("a", 12, -5))


def value_state(handle):
    return handle.getValueState("total", "sum INT")


@pytest.mark.parametrize(
    ("init", "rows", "error_class", "words"),
    [
        (None, lambda *_: 1 / 0, "TRANSFORM_WITH_STATE_USER_FUNCTION_ERROR", "(?s)ZeroDivisionError.*test_processors"),
        (None, lambda *_: [("a", "b")], "TRANSFORM_WITH_STATE_USER_FUNCTION_ERROR", "a string for `n`"),
        (None, lambda *_: [("a",)], "TRANSFORM_WITH_STATE_USER_FUNCTION_ERROR", "number of values"),
        (value_state, lambda p, *_: p.state.update((2**31,)), "TRANSFORM_WITH_STATE_USER_FUNCTION_ERROR", "range"),
        (value_state, lambda p, *_: p.state.update(None), "ILLEGAL_STATE_STORE_VALUE.NULL_VALUE", "total"),
        (
            None,
            lambda p, *_: p.handle.registerTimer(1),
            "STATEFUL_PROCESSOR_CANNOT_PERFORM_OPERATION_WITH_INVALID_TIME_MODE",
            None,
        ),
        (
            None,
            lambda p, *_: value_state(p.handle),
            "STATEFUL_PROCESSOR_CANNOT_PERFORM_OPERATION_WITH_INVALID_HANDLE_STATE",
            None,
        ),
        (lambda h: [value_state(h), value_state(h)], None, "STATEFUL_PROCESSOR_DUPLICATE_STATE_VARIABLE_DEFINED", None),
        (
            lambda h: h.getValueState("v", "n INT", 5),
            None,
            "STATEFUL_PROCESSOR_INCORRECT_TIME_MODE_TO_ASSIGN_TTL",
            None,
        ),
        (lambda h: h.getValueState("v", "n INT INT"), None, "PARSE_SYNTAX_ERROR", None),
    ],
)
def test_a_processors_mistakes_fail_its_query(db, init, rows, error_class, words):
    with refused(error_class, words):
        Running(db, Processor(init, rows)).push(("a", 1, 1))


@pytest.mark.parametrize(
    ("options", "error_class"),
    [
        ({"group_by": "absent"}, "UNRESOLVED_COLUMN.WITH_SUGGESTION"),
        ({"time_mode": "Later"}, "STATEFUL_PROCESSOR_UNKNOWN_TIME_MODE"),
        ({"query": "FROM STREAM events", "time_mode": "EventTime"}, "UNSUPPORTED_STREAMING_OPERATOR_WITHOUT_WATERMARK"),
        ({"event_time_column": "n"}, "EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE"),
        ({"initial_state": EVENTS}, "INVALID_ARGUMENT"),
    ],
)
def test_a_definition_that_cannot_run_is_refused(db, options, error_class):
    with refused(error_class):
        Running(db, Total(), **options)


def test_a_state_may_change_its_type_only_after_it_is_deleted(db, tmp_path):
    def run_with(init):
        with Running(db, Processor(init, lambda self, *_: [("exists", int(self.state.exists()))]), tmp_path) as run:
            return run.push(("a", 1, 1))

    with Running(db, Total(), tmp_path) as run:
        run.push(("a", 1, 1))
    with refused("STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE"):
        run_with(value_state)
    with refused("STATE_STORE_INVALID_VARIABLE_TYPE_CHANGE"):
        run_with(lambda handle: handle.getListState("total", "sum BIGINT"))
    assert run_with(lambda handle: handle.getValueState("other", "n INT")) == [("exists", 0)]
    assert run_with(lambda handle: handle.getValueState("total", "renamed BIGINT")) == [("exists", 1)]
    assert run_with(lambda handle: handle.deleteIfExists("total") or value_state(handle)) == [("exists", 0)]


def test_a_processor_is_closed_and_let_go(db):
    closed = []

    class Closing(Total):
        def close(self):
            closed.append(self.total)

    processor = Closing()
    with Running(db, processor) as run:
        run.push(("a", 1, 1))
    with pytest.raises(RuntimeError):
        closed.pop().update((1,))
    reference = weakref.ref(processor)
    del processor, run
    with Running(db, Total()):
        gc.collect()
        assert (reference(), closed) == (None, [])
