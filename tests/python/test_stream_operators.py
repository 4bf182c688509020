"""When the stateful operators give their rows, what they keep, and what they refuse."""

import itertools
import random

import pyarrow
import pytest
from streaming import Collected, refused

STREAM = "STREAM {0} WATERMARK ts DELAY OF INTERVAL {1} SECONDS {0}"
T, Q = STREAM.format("t", 0), STREAM.format("q", 0)


class Live:
    """A running query over the feeds t and q, which is brought up to date after each push."""

    def __init__(self, db, sql, mode="append", **options):
        self.feeds = {name: db.input_stream(name, "k STRING, ts TIMESTAMP, v INT") for name in "tq"}
        self.sink = Collected()
        self.query = db.sql(sql).start(self.sink, mode, **options)

    def push(self, name, *rows):
        """Takes seconds, or pairs of a key and seconds, and gives the rows that follow."""
        keys, seconds = zip(*(row if isinstance(row, tuple) else ("a", row) for row in rows), strict=True)
        times = pyarrow.array([second * 1_000_000 for second in seconds], pyarrow.timestamp("us", "UTC"))
        self.sink.batches.clear()
        self.feeds[name].push(pyarrow.table({"k": keys, "ts": times, "v": seconds}))
        self.query.process_all_available()
        return sorted(self.sink.tuples(), key=repr)

    def state(self, figure):
        return sum(operator[figure] for operator in self.query.last_progress["stateOperators"])


@pytest.fixture
def live(db):
    started = []
    yield lambda *arguments, **options: started.append(Live(db, *arguments, **options)) or started[-1]
    for running in started:
        running.query.stop()


@pytest.mark.filterwarnings("ignore:.*late")
@pytest.mark.parametrize("trigger", [None, "1 millisecond"])
@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("append", [[], [(0, 2)], [], []]),
        ("update", [[(0, 1), (10, 1)], [(0, 2), (10, 2)], [(10, 3)], [(10, 4)]]),
    ],
)
def test_windows_close_as_in_spark(live, trigger, mode, expected):
    sql = f"SELECT unix_seconds(window.start), count(*) FROM {STREAM.format('t', 5)} GROUP BY window(ts, '10 seconds')"
    counts = live(sql, mode, trigger=trigger)
    assert [counts.push("t", *seconds) for seconds in [(1, 14), (2, 15), (3, 19), (11,)]] == expected


def test_a_late_row_can_join_two_sessions(live):
    sessions = live(f"SELECT collect_list(v) FROM {STREAM.format('t', 10)} GROUP BY k, session_window(ts, '3 seconds')")
    assert sessions.push("t", 1, 7) == sessions.push("t", 4) == sessions.push("t", 19) == []
    assert sessions.push("t", 20) == [([1, 7, 4],)]


def test_sessions_form_from_rows_in_any_order(live):
    seconds = random.Random(1).sample(range(3000), 900)
    sessions = live("SELECT min(v), max(v) FROM STREAM t GROUP BY k, session_window(ts, '3 seconds')", "complete")
    sessions.push("t", *((key, second) for second in seconds[:500] for key in "ab"))
    found = sessions.push("t", *((key, second) for second in seconds[500:] for key in "ab"))
    gaps = [(before, after) for before, after in itertools.pairwise(sorted(seconds)) if after - before > 3]
    ends, starts = zip(*gaps, strict=True)
    assert sorted(found) == sorted(2 * list(zip((min(seconds), *starts), (*ends, max(seconds)), strict=True)))


def test_waiting_trades_leave_in_order_of_their_tolerance(live):
    trades = STREAM.format("t", 1000)
    joined = live(f"""SELECT t.v FROM {trades} LEFT ASOF JOIN {Q}
                      MATCH_CONDITION (t.ts <= q.ts) TOLERANCE INTERVAL 200 SECONDS ON t.k = q.k""")
    seconds = random.Random(1).sample(range(100), 100)
    assert joined.push("q", ("b", 100)) == joined.push("t", *seconds[:50]) == joined.push("t", *seconds[50:]) == []
    for first in range(0, 100, 10):
        assert sorted(joined.push("q", ("b", first + 209))) == [(second,) for second in range(first, first + 10)]


def test_a_key_is_forgotten_after_the_delay(live):
    firsts = live(f"SELECT v FROM {STREAM.format('t', 5)} DROP DUPLICATES (k) WITHIN WATERMARK")
    assert [firsts.push("t", second) for second in (10, 19, 20, 21)] == [[(10,)], [], [], [(21,)]]


def join(comparison):
    return f"SELECT t.v, q.v quote FROM {T} LEFT ASOF JOIN {Q} MATCH_CONDITION (t.ts {comparison} ON t.k = q.k"


def test_a_trade_waits_for_the_quotes_alone(live):
    joined = live(join(">= q.ts)").replace("INTERVAL 0", "INTERVAL 60", 1))
    assert joined.push("q", 1) == joined.push("t", 5) == []
    assert joined.push("q", ("b", 5)) == [(5, 1)]
    assert joined.push("t", 0, 3) == [(0, None), (3, 1)]


def test_a_forward_match_waits_no_longer_than_its_tolerance(live):
    joined = live(join("<= q.ts) TOLERANCE INTERVAL 5 SECONDS"))
    assert joined.push("t", 1, ("b", 2)) == joined.push("q", ("c", 3)) == []
    assert joined.push("q", ("b", 4)) == [(2, 4)]
    assert joined.push("q", ("c", 6)) == [(1, None)]


def test_the_nearest_match_leaves_once_no_row_can_be_nearer(live):
    joined = live(join("NEAREST q.ts)"))
    assert joined.push("q", 7) == joined.push("t", 10) == joined.push("q", ("b", 12)) == []
    assert joined.push("q", ("b", 13)) == [(10, 7)]


@pytest.mark.parametrize(("tolerance", "kept"), [("", 21), ("TOLERANCE INTERVAL 9 SECONDS", 1)])
def test_state_is_one_row_for_each_key_or_none_past_the_tolerance(live, tolerance, kept):
    joined = live(join(f">= q.ts) {tolerance}"))
    joined.push("q", *((f"key {second % 20}", second) for second in range(500)), 600)
    joined.push("t", 600)
    assert joined.state("numRowsTotal") == kept


def test_the_memory_of_closed_groups_is_given_back(live):
    counts = live(f"SELECT count(*) FROM {T} GROUP BY k, window(ts, '1 second')")
    sizes = []
    for second in range(1, 81):
        counts.push("t", *((f"key {second} {i}", second) for i in range(5000)))
        sizes.append(counts.state("memoryUsedBytes"))
    assert max(sizes[40:]) < 1.5 * max(sizes[:40])
    assert min(sizes[40:]) < max(sizes) / 4


def test_a_partition_is_forgotten_once_no_frame_reaches_it(live):
    counts = live(f"SELECT count(*) OVER (PARTITION BY k ORDER BY ts RANGE INTERVAL 10 SECONDS PRECEDING) FROM {T}")
    assert counts.push("t", *((f"key {i}", 1) for i in range(100))) == [(1,)] * 100
    assert counts.push("t", ("key 7", 11)) == [(2,)]
    assert counts.push("t", ("key 8", 22)) == [(1,)]
    assert counts.state("numRowsTotal") == 2


def test_a_quote_after_a_restart_may_be_older_than_those_before_the_end(live, tmp_path):
    quotes = STREAM.format("q", 10)
    sql = f"SELECT q.v FROM {T} ASOF JOIN {quotes} MATCH_CONDITION (t.ts >= q.ts) ON t.k = q.k"
    first = live(sql, checkpoint=tmp_path)
    first.push("q", 100)
    for feed in first.feeds.values():
        feed.close()
    first.query.await_termination()
    second = live(sql, checkpoint=tmp_path)
    assert second.push("q", 96) == second.push("t", 97, 101) == []
    assert second.push("q", ("b", 200)) == [(100,), (96,)]
    assert second.push("t", 102) == [(100,)]


def test_quotes_that_wait_at_the_end_are_all_there_after_a_restart(live, tmp_path):
    sql = f"SELECT q.v FROM {T} ASOF JOIN {STREAM.format('q', 10)} MATCH_CONDITION (t.ts >= q.ts) ON t.k = q.k"
    first = live(sql, checkpoint=tmp_path)
    first.push("q", 50, 100, 105)
    for feed in first.feeds.values():
        feed.close()
    first.query.await_termination()
    second = live(sql, checkpoint=tmp_path)
    assert second.push("t", 99, 102, 106) == []
    assert sorted(second.push("q", ("b", 200))) == [(50,), (100,), (105,)]


def test_a_trade_whose_quote_was_dropped_before_a_restart_is_late(live, tmp_path):
    sql = f"SELECT q.v FROM {T} LEFT ASOF JOIN {STREAM.format('q', 10)} MATCH_CONDITION (t.ts >= q.ts) ON t.k = q.k"
    first = live(sql, checkpoint=tmp_path)
    first.feeds["t"].close()
    first.push("q", 50, 60, 100)
    first.feeds["q"].close()
    first.query.await_termination()
    second = live(sql, checkpoint=tmp_path)
    assert second.push("t", 55, 95) + second.push("q", ("b", 200)) == [(60,)]


def test_garbage_is_freed_after_a_restart_with_few_keys(live, tmp_path):
    sql = f"SELECT lag(v) OVER (PARTITION BY k ORDER BY ts) FROM {T}"
    first = live(sql, checkpoint=tmp_path)
    first.push("t", 1)
    first.query.stop()
    lags = live(sql, checkpoint=tmp_path)
    for second in range(2, 40):
        lags.push("t", *((f"{i:100}", second) for i in range(5000)))
        assert lags.state("memoryUsedBytes") < 25 << 20


@pytest.mark.parametrize("match", ["t.ts >= q.ts)", "t.ts NEAREST q.ts) TOLERANCE INTERVAL 2 SECONDS"])
def test_a_restart_cannot_change_how_rows_match(live, tmp_path, match):
    sql = f"SELECT t.v, q.v AS w FROM {T} LEFT ASOF JOIN {Q} MATCH_CONDITION ({{}} ON t.k = q.k"
    first = live(sql.format("t.ts NEAREST q.ts)"), checkpoint=tmp_path)
    assert first.push("q", 1) == first.push("t", 10) == first.push("q", ("b", 11)) == []
    first.query.stop()
    with refused("STREAMING_CHECKPOINT_MISMATCH"):
        live(sql.format(match), checkpoint=tmp_path)
    assert live(sql.format("t.ts NEAREST q.ts)"), checkpoint=tmp_path).push("q", 12) == [(10, 12)]


@pytest.mark.parametrize(
    ("sql", "mode", "error_class"),
    [
        ("SELECT count(*) FROM STREAM t GROUP BY k", "append", "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION"),
        ("SELECT * FROM STREAM t", "complete", "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION"),
        (
            f"SELECT 1 FROM {T} GROUP BY session_window(ts, '1 second')",
            "update",
            "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION",
        ),
        (
            "SELECT max(n) FROM (SELECT count(*) n FROM STREAM t)",
            "update",
            "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION",
        ),
        ("SELECT count(DISTINCT v) FROM STREAM t", "complete", "_LEGACY_ERROR_TEMP_3102"),
        ("SELECT * FROM STREAM t ORDER BY v", "append", "_LEGACY_ERROR_TEMP_3102"),
        ("SELECT v FROM STREAM t UNION ALL SELECT 1", "append", "_LEGACY_ERROR_TEMP_3102"),
        ("SELECT * FROM range(3) LEFT JOIN STREAM t ON id = v", "append", "_LEGACY_ERROR_TEMP_3102"),
        ("SELECT * FROM range(3) ASOF JOIN STREAM t MATCH_CONDITION (id > v)", "append", "_LEGACY_ERROR_TEMP_3102"),
        (f"SELECT * FROM {T} JOIN {Q} USING (k)", "append", "STREAMING_UNSUPPORTED_OPERATION"),
        (
            f"SELECT * FROM {T} ASOF JOIN STREAM q MATCH_CONDITION (t.ts > q.ts)",
            "append",
            "STREAMING_UNSUPPORTED_OPERATION",
        ),
        (f"SELECT lead(v) OVER (ORDER BY ts) FROM {T}", "append", "NON_TIME_WINDOW_NOT_SUPPORTED_IN_STREAMING"),
        (f"SELECT lag(v) OVER (ORDER BY v) FROM {T}", "append", "NON_TIME_WINDOW_NOT_SUPPORTED_IN_STREAMING"),
        (
            "SELECT * FROM STREAM t WATERMARK v DELAY OF INTERVAL 1 SECOND",
            "append",
            "EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE",
        ),
    ],
)
def test_refusals(live, sql, mode, error_class):
    with refused(error_class):
        live(sql, mode)
