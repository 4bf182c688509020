"""Input streams, running queries and their sinks, from Python."""

import datetime
import os
import signal
import subprocess
import sys
import threading
import time

import numpy
import pandas
import polars
import pyarrow
import pytest
from helpers import wait_until
from streaming import Collected, refused

import hitherto

TICK = "sym STRING, ts TIMESTAMP, v INT"
WINDOWS = """SELECT unix_seconds(window.start) AS start, count(*) AS n
             FROM STREAM t WATERMARK ts DELAY OF INTERVAL 5 SECONDS GROUP BY window(ts, '10 seconds')"""
AS_OF = """SELECT t.v, q.v AS quote FROM STREAM t WATERMARK ts DELAY OF INTERVAL 0 SECONDS t
           LEFT ASOF JOIN STREAM q WATERMARK ts DELAY OF INTERVAL 0 SECONDS q
           MATCH_CONDITION (t.ts >= q.ts) ON t.sym = q.sym"""


def ticks(*seconds):
    first = seconds[0]
    values = numpy.arange(first.start, first.stop, first.step) if isinstance(first, range) else numpy.array(seconds)
    times = pyarrow.array(values * 1_000_000, pyarrow.timestamp("us", "UTC"))
    return pyarrow.table({"sym": pyarrow.repeat("a", len(values)), "ts": times, "v": values.astype("int32")})


@pytest.fixture
def feed(db):
    return db.input_stream("t", TICK)


def test_rows_come_as_they_are_pushed(db, feed):
    with db.sql("SELECT v * :n AS v FROM STREAM t WHERE v > 1", {"n": 10}).batches() as batches:
        for value in (2, 3):
            feed.push(ticks(1, value))
            assert next(batches).to_pydict() == {"v": [value * 10]}
        feed.close()
        assert list(batches) == []


def test_frames_pushed_before_the_start_are_kept_and_read_once(db, feed):
    live = db.sql("SELECT v FROM STREAM t")
    for values in ([1, 2], [3]):
        feed.push(ticks(*values))
        rows = Collected()
        assert live.start(rows, trigger="available-now").await_termination()
        assert rows.column("v") == values


def test_any_arrow_reader_can_take_a_stream(db, feed):
    feed.push(ticks(1, 2))
    feed.close()
    assert pyarrow.table(db.sql("SELECT v FROM STREAM t")).to_pydict() == {"v": [1, 2]}


def test_every_query_gets_every_push(db, feed):
    sinks = [Collected(), Collected()]
    twice = "WITH s AS (SELECT v FROM STREAM t) SELECT v FROM s UNION ALL SELECT -v FROM STREAM s"
    queries = [db.sql("SELECT v FROM t").start(sinks[0]), db.sql(twice).start(sinks[1])]
    feed.push(ticks(1, 2))
    feed.close()
    assert all(query.await_termination() for query in queries)
    assert [sorted(sink.column("v")) for sink in sinks] == [[1, 2], [-2, -1, 1, 2]]


def test_pushed_columns_go_by_name_and_are_cast(db, feed):
    when = datetime.datetime(2024, 1, 2, 3, 4, 5)
    feed.push(pandas.DataFrame({"v": [1], "ts": [when], "SYM": pandas.Categorical(["a"])}))
    feed.push(polars.DataFrame({"sym": ["b"], "ts": [when], "v": [None]}))
    feed.close()
    live = db.sql("SELECT sym, string(ts) AS ts, v FROM STREAM t")
    assert [batch.to_pylist() for batch in live] == [
        [{"sym": "a", "ts": "2024-01-02 03:04:05", "v": 1}],
        [{"sym": "b", "ts": "2024-01-02 03:04:05", "v": None}],
    ]


def test_a_frame_that_does_not_fit_is_refused_when_pushed(feed):
    good = ticks(1)
    with refused("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_FIND_DATA"):
        feed.push(good.drop_columns("v"))
    with refused("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS"):
        feed.push(good.append_column("w", [[1]]))
    with refused("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST"):
        feed.push(good.set_column(2, "v", [[1.5]]))
    feed.close()
    with refused("INVALID_ARGUMENT", "closed"):
        feed.push(good)


def test_rows_outlive_the_frames_that_they_came_in(db):
    feed = db.input_stream("n", "s STRING, r STRUCT<x: BIGINT>")
    before = pyarrow.total_allocated_bytes()
    with db.sql("SELECT s, r.x FROM STREAM n").batches() as batches:
        for i in range(20):
            feed.push(pyarrow.table({"s": pyarrow.array([f"k{i}"] * 99).dictionary_encode(), "r": [{"x": i}] * 99}))
        wait_until(lambda: pyarrow.total_allocated_bytes() == before)
        feed.close()
        assert [batch.to_pylist()[-1] for batch in batches] == [{"s": f"k{i}", "x": i} for i in range(20)]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("append", [[(0, 2)], [(10, 4)]]),
        ("update", [[(0, 1), (10, 1)], [(0, 2), (10, 2)], [(10, 3)], [(10, 4)]]),
    ],
)
def test_late_rows_are_counted_warned_of_and_handed_over(db, feed, mode, expected):
    rows, rejects = Collected(), Collected()
    query = db.sql(WINDOWS).start(rows, mode, rejects=rejects)

    def run():
        for seconds in ([1, 14], [2, 15], [3, 19], [11]):
            feed.push(ticks(*seconds))
        feed.close()
        query.await_termination()

    with pytest.warns(hitherto.StreamWarning, match="1 row that came behind the watermark"):
        run()
    assert [sorted(batch) for batch in rows.tuples_by_batch()] == expected
    assert rejects.column("kind") == ["late"]
    assert "1970-01-01T00:00:03" in rejects.column("record")[0]
    assert query.status["numLateRows"] == 1
    assert sum(report["stateOperators"][0]["numRowsDroppedByWatermark"] for report in query.recent_progress) == 1


def test_complete_mode_gives_the_whole_table_in_one_batch():
    db = hitherto.connect(conf={"hitherto.morselRows": 100, "hitherto.batchRows": 50})
    feed = db.input_stream("t", TICK)
    with db.sql("SELECT v, count(*) FROM STREAM t GROUP BY v").batches("complete") as batches:
        feed.push(ticks(range(1000)))
        assert next(batches).num_rows == 1000


def test_the_current_time_is_that_of_each_step(db, feed):
    with db.sql("SELECT unix_micros(now()) AS now FROM STREAM t").batches() as batches:
        for _ in range(2):
            before = time.time_ns() // 1000
            feed.push(ticks(1))
            assert before - 1000 <= next(batches)["now"][0].as_py() <= time.time_ns() // 1000
            time.sleep(0.002)


@pytest.mark.parametrize(
    "join",
    [
        "JOIN offers o ON t.sym = o.sym WHERE o.opens < now()",
        "JOIN offers o ON t.v = int(o.opens < now())",
        "JOIN offers o ON t.v <= int(o.opens < now())",
        "LEFT JOIN offers o ON o.opens < now()",
        "ASOF JOIN offers o MATCH_CONDITION (t.ts <= o.opens) ON o.opens < now()",
        "ASOF JOIN offers o MATCH_CONDITION (t.ts <= o.opens) ON t.v = int(o.opens < now())",
    ],
)
def test_a_joined_table_is_tested_against_the_time_of_the_step(db, feed, join):
    frame = ticks(1)
    db.register("tick", frame)
    db.sql("CREATE TABLE offers AS SELECT sym, now() + INTERVAL 0.1 SECONDS AS opens FROM tick")
    sink = Collected()
    with db.sql(f"SELECT o.opens IS NOT NULL FROM STREAM t {join}").start(sink) as query:
        time.sleep(0.1)
        feed.push(frame)
        query.process_all_available()
    assert sink.tuples() == [(True,)]


def test_a_pattern_or_a_list_made_from_the_time_is_that_of_each_step(db, feed):
    now = "string(unix_micros(now()))"
    with db.sql(f"SELECT {now} IN ({now}, '') AND {now} LIKE {now} AS same FROM STREAM t").batches() as batches:
        for _ in range(2):
            time.sleep(0.002)
            feed.push(ticks(1))
            assert next(batches)["same"][0].as_py()


def test_progress_has_sparks_fields(db, feed):
    with db.sql(WINDOWS).start(Collected(), "update", name="counts") as query:
        assert query.last_progress is None
        feed.push(ticks(1, 14))
        query.process_all_available()
        report = query.last_progress
    assert (report["id"], report["name"], report["batchId"], report["numInputRows"]) == (query.id, "counts", 0, 2)
    assert report["eventTime"] == {"watermark": "1970-01-01T00:00:09.000Z"}
    assert report["stateOperators"][0]["numRowsTotal"] == 2
    assert [source["description"] for source in report["sources"]] == ["t"]
    assert report["sink"] == {"description": "callback", "numOutputRows": 2}
    assert (query.is_active, query.status["message"]) == (False, "Stopped")


def test_an_interval_trigger_gathers_pushes_into_one_step(db, feed):
    for value in (1, 2, 3):
        feed.push(ticks(value))
    rows = Collected()
    with db.sql("SELECT sum(v) AS s FROM STREAM t").start(rows, "complete", trigger={"processingTime": 0.02}) as query:
        query.process_all_available()
        feed.push(ticks(4))
        query.process_all_available()
    assert rows.column("s") == [6, 10]
    assert [report["batchId"] for report in query.recent_progress] == [0, 1]


def test_a_forward_match_against_a_table_keeps_the_order(db, feed):
    db.register("q", ticks(range(0, 300_001, 10)))
    feed.push(ticks(range(300_000)))
    feed.close()
    live = db.sql("SELECT t.v, q.v AS next FROM STREAM t ASOF JOIN q MATCH_CONDITION (t.ts <= q.ts)")
    joined = pyarrow.table(live)
    assert numpy.array_equal(joined["v"], numpy.arange(300_000))
    assert numpy.array_equal(joined["next"], (numpy.arange(300_000) + 9) // 10 * 10)


def test_the_status_names_the_input_that_is_waited_for(db, feed):
    quotes, rows = db.input_stream("q", TICK), Collected()
    with db.sql(AS_OF).start(rows) as query:
        quotes.push(ticks(1))
        feed.push(ticks(5))
        query.process_all_available()
        assert (query.status["waitingFor"], rows.tuples()) == ("q", [])
        quotes.push(ticks(4, 6))
        query.process_all_available()
        assert rows.tuples() == [(5, 4)]


def test_an_idle_input_stops_holding_the_watermark_back(db, feed):
    quotes, rows = db.input_stream("q", TICK), Collected()
    quotes.push(ticks(1))
    with db.sql(AS_OF).start(rows, idle_timeout=0.05) as query:
        wait_until(lambda: query.status["sources"][1]["isIdle"])
        feed.push(ticks(5, 6))
        wait_until(lambda: (5, 1) in rows.tuples())


@pytest.mark.parametrize("first", ["t", "q"])
def test_one_thread_can_push_all_of_one_input_before_the_other(db, feed, first):
    feeds, rows, size = {"t": feed, "q": db.input_stream("q", TICK)}, Collected(), 400_000
    query = db.sql(AS_OF).start(rows)
    for name in sorted(feeds, key=lambda name: name != first):
        for start in range(0, 6 * size, size):
            feeds[name].push(ticks(range(start, start + size)))
    for each in feeds.values():
        each.close()
    query.await_termination()
    joined = pyarrow.Table.from_batches(rows.batches)
    assert joined.num_rows == 6 * size
    assert joined["v"].equals(joined["quote"])


def test_an_input_that_runs_ahead_blocks_its_own_producer(db, feed):
    quotes = db.input_stream("q", TICK)
    pushed = []

    def push_quotes():
        for start in range(0, 8 << 19, 1 << 19):
            quotes.push(ticks(range(start, start + (1 << 19))))
            pushed.append(start)

    with db.sql(AS_OF).start(Collected()) as query:
        feed.push(ticks(0))
        producer = threading.Thread(target=push_quotes)
        producer.start()
        wait_until(lambda: query.status["sources"][1]["isPaused"] and len(pushed) >= 3)
        assert len(pushed) < 8
        feed.close()
        producer.join()
        query.process_all_available()


def test_a_slow_sink_holds_the_producer_back(db, feed):
    released, frame, pushed = threading.Event(), ticks(range(1 << 19)), []
    with db.sql("SELECT v FROM STREAM t").start(lambda _: released.wait()) as query:
        producer = threading.Thread(target=lambda: pushed.extend(feed.push(frame) for _ in range(12)))
        producer.start()
        producer.join(0.2)
        assert len(pushed) <= 6
        released.set()
        producer.join()
        query.process_all_available()
    assert sum(report["numInputRows"] for report in query.recent_progress) == 12 << 19


def test_a_failure_reaches_the_waiter_and_the_producer(db, feed):
    query = db.sql("SELECT 1 div v FROM STREAM t").start(Collected())
    feed.push(ticks(0))
    with refused("DIVIDE_BY_ZERO"):
        query.await_termination()
    with refused("STREAM_FAILED", "DIVIDE_BY_ZERO"):
        feed.push(ticks(1))
    batches = db.sql("SELECT 1 div v FROM STREAM t").batches()
    feed.push(ticks(0))
    with refused("DIVIDE_BY_ZERO"):
        next(batches)


def test_an_exception_in_the_sink_is_the_cause_of_the_failure(db, feed):
    query = db.sql("SELECT v FROM STREAM t").start(lambda batch: batch["missing"])
    feed.push(ticks(1))
    with refused("STREAMING_CALLBACK_FAILED") as caught:
        query.await_termination()
    assert isinstance(caught.value.__cause__, KeyError)


def test_a_sink_can_use_the_connection_and_stop_its_query(db, feed):
    answers = []

    def sink(batch):
        db.register("batch", batch)
        answers.extend(db.sql("SELECT sum(v) FROM batch").fetchall())
        query.stop()

    query = db.sql("SELECT v FROM STREAM t").start(sink)
    feed.push(ticks(1, 2))
    assert query.await_termination()
    assert answers == [(3,)]


@pytest.mark.filterwarnings("ignore:The query was stopped before")
def test_a_stop_breaks_off_a_long_step(db, feed):
    endless = "SELECT count(*) FROM STREAM t JOIN range(100000) r ON sha2(string(v + id), 256) = sym"
    query = db.sql(endless).start(Collected(), "complete")
    feed.push(ticks(range(100_000)))
    wait_until(lambda: query.status["isTriggerActive"])
    assert not query.await_termination(0.01)
    query.stop()
    assert query.exception() is None


@pytest.mark.parametrize("wait", [lambda live: live.start(print).await_termination(), list])
def test_ctrl_c_ends_a_wait(db, feed, wait):
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        wait(db.sql("SELECT * FROM STREAM t"))
    feed.close()


def test_leaving_a_loop_stops_its_query(db):
    db.sql("CREATE TEMP VIEW r USING rate OPTIONS (rowsPerSecond 1000)")
    batches = db.sql("SELECT value FROM STREAM r").batches()
    query = batches.query
    assert next(batches)["value"][0].as_py() == 0
    del batches
    assert query.await_termination()


def test_a_program_can_exit_with_a_query_running():
    program = """if True:
        import hitherto, threading
        db, seen = hitherto.connect(), threading.Event()
        db.sql("CREATE TEMP VIEW r USING rate OPTIONS (rowsPerSecond 10000)")
        db.sql("SELECT * FROM STREAM r").start(lambda _: seen.set())
        db.close()
        seen.wait()"""
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0


def test_dropping_duplicates(db, feed):
    live = db.sql("SELECT sym AS `a``b`, ts, v FROM STREAM t WATERMARK ts DELAY OF INTERVAL 5 SECONDS;")
    results = [live.drop_duplicates(["a`b"]), live.drop_duplicates_within_watermark("a`b"), live.drop_duplicates()]
    sinks = [Collected() for _ in results]
    queries = [result.start(sink) for result, sink in zip(results, sinks, strict=True)]
    for seconds in ([1, 1, 2], [20], [21], [22]):
        feed.push(ticks(*seconds))
    feed.close()
    assert all(query.await_termination() for query in queries)
    assert [sink.column("v") for sink in sinks] == [[1], [1, 21], [1, 2, 20, 21, 22]]
    assert db.sql("SELECT id % :n AS k FROM range(5)", {"n": 1}).drop_duplicates().fetchall() == [(0,)]


def test_the_console_prints_through_python(db, feed, capsys):
    feed.push(ticks(1))
    feed.close()
    db.sql("SELECT v FROM STREAM t").start("console").await_termination()
    assert capsys.readouterr().out == "+---+\n|v  |\n+---+\n|1  |\n+---+\n"


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TEMP TABLE c AS SELECT * FROM STREAM t",
        "INSERT INTO m SELECT v FROM STREAM t",
        "COPY (SELECT * FROM STREAM t) TO '{folder}/out.csv'",
        "SELECT * FROM STREAM t",
        "SELECT count(*) FROM t",
        "EXPLAIN ANALYZE SELECT * FROM STREAM t",
        "SELECT * FROM STREAM m",
        "SELECT * FROM STREAM range(3)",
    ],
)
def test_a_stream_is_no_table(db, feed, statement, tmp_path):
    db.sql("CREATE TEMP TABLE m (v INT)")
    with refused("STREAMING_UNSUPPORTED_OPERATION"):
        db.sql(statement.format(folder=tmp_path)).fetchall()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "error_class"),
    [
        ({"sink": "carrier pigeon"}, "DATA_SOURCE_NOT_FOUND"),
        ({"sink": "delta"}, "INVALID_ARGUMENT"),
        ({"sink": "console", "options": {"colour": 1}}, "INVALID_ARGUMENT"),
        ({"sink": print, "output_mode": "upsert"}, "STREAMING_OUTPUT_MODE.INVALID"),
        ({"sink": print, "output_mode": "complete"}, "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION"),
        ({"sink": print, "trigger": "soon"}, "INVALID_ARGUMENT"),
        ({"sink": print, "trigger": "1 month"}, "INVALID_ARGUMENT"),
        ({"sink": print, "idle_timeout": -1}, "INVALID_ARGUMENT"),
    ],
)
def test_a_bad_start_is_refused_at_once(db, feed, arguments, error_class):
    with refused(error_class):
        db.sql("SELECT * FROM STREAM t").start(**arguments)


def test_a_table_cannot_be_started(db):
    with refused("WRITE_STREAM_NOT_ALLOWED"):
        db.sql("SELECT 1").start(print)
