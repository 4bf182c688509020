"""Streams from folders and Delta tables, into Delta tables, and through checkpoints."""

import json
import os
import shutil

import pyarrow
import pyarrow.parquet
import pytest
from helpers import wait_until
from streaming import Collected, refused

import hitherto


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def drop(folder, name, *values):
    """Writes a file as a careful producer does."""
    hidden = folder / f".{name}"
    hidden.write_text("".join(json.dumps({"k": value % 2, "v": value}) + "\n" for value in values))
    hidden.rename(folder / name)


def files(folder, options=""):
    return f"STREAM read_files('{folder}', format => 'json', schema => 'k INT, v INT'{options})"


def run(db, query, sink=None, mode="append", **arguments):
    rows = Collected()
    db.sql(query).start(sink or rows, mode, trigger="available-now", **arguments).await_termination()
    return rows


def to_delta(db, query, table, mode="append", **arguments):
    run(db, query, "delta", mode, options={"path": table}, **arguments)
    return sorted(db.sql(f"SELECT * FROM delta.`{table}`").fetchall())


def test_files_are_read_as_they_arrive(db, inbox):
    drop(inbox, "b.json", 1)
    with db.sql(f"SELECT v, _metadata.file_name FROM STREAM json.`{inbox}`").batches() as batches:
        assert next(batches).to_pylist() == [{"v": 1, "file_name": "b.json"}]
        drop(inbox, "a.json", 2)
        assert next(batches).to_pylist() == [{"v": 2, "file_name": "a.json"}]


def test_a_file_with_an_old_date_is_still_read(db, inbox, tmp_path):
    query = f"SELECT v FROM {files(inbox)}"
    drop(inbox, "new.json", 1)
    assert run(db, query, checkpoint=tmp_path / "state").column("v") == [1]
    drop(inbox, "old.json", 2)
    os.utime(inbox / "old.json", (0, 0))
    assert run(db, query, checkpoint=tmp_path / "state").column("v") == [2]


def test_a_file_is_not_read_until_it_is_closed(db, inbox):
    rows = Collected()
    with db.sql(f"SELECT v FROM {files(inbox)}").start(rows) as query:
        with (inbox / "slow.json").open("w") as slow:
            print('{"v": 1}\n{"v"', end="", file=slow, flush=True)
            drop(inbox, "quick.json", 3)
            query.process_all_available()
            print(": 2}", file=slow)
        query.process_all_available()
    assert rows.column("v") == [3, 1, 2]


def test_writing_to_a_file_that_has_been_read_is_warned_of(db, inbox):
    drop(inbox, "a.json", 1)
    with db.sql(f"SELECT v FROM {files(inbox)}").start(Collected()) as query:
        query.process_all_available()

        def append():
            with (inbox / "a.json").open("a") as grown:
                grown.write('{"v": 2}\n')
            query.process_all_available()

        with pytest.warns(hitherto.StreamWarning, match="a.json has been written to"):
            append()


def test_a_file_that_grew_between_runs_is_warned_of(db, inbox, tmp_path):
    drop(inbox, "a.json", 1)
    run(db, f"SELECT v FROM {files(inbox)}", checkpoint=tmp_path / "state")
    drop(inbox, "a.json", 1, 2)
    with pytest.warns(hitherto.StreamWarning, match="a.json has been written to"):
        run(db, f"SELECT v FROM {files(inbox)}", checkpoint=tmp_path / "state")


def test_patterns_partitions_and_links(db, inbox, tmp_path):
    source = f"read_files('{inbox}/*/*.parquet', schema => 'day INT, v BIGINT')"
    rows = Collected()
    with db.sql(f"SELECT * FROM STREAM {source}").start(rows) as query:
        pyarrow.parquet.write_table(pyarrow.table({"v": [7]}), tmp_path / "a.parquet")
        for day in (1, 2):
            (inbox / f"day={day}").mkdir()
            (inbox / f"day={day}/notes.txt").write_text("not data")
            os.link(tmp_path / "a.parquet", inbox / f"day={day}/a.parquet")
            query.process_all_available()
    assert rows.tuples() == [(1, 7), (2, 7)]


def test_options_come_from_a_view_and_from_with(db, inbox):
    for age, name in enumerate("cab"):
        (inbox / f"{name}.csv").write_text(f"name\n{name}\n")
        os.utime(inbox / f"{name}.csv", (age, age))
    db.sql(f"CREATE TEMP VIEW names USING csv OPTIONS (path '{inbox}', header true)")
    db.sql("CREATE TEMP VIEW live AS SELECT name FROM STREAM names WITH (maxFilesPerTrigger = 2)")
    query = db.sql("SELECT * FROM STREAM live").start(rows := Collected(), trigger="available-now")
    query.await_termination()
    assert rows.column("name") == ["c", "a", "b"]
    assert [report["numInputRows"] for report in query.recent_progress] == [2, 1]


def test_only_files_that_are_still_there_are_remembered(db, inbox, tmp_path):
    for name in "abc":
        for old in inbox.iterdir():
            old.unlink()
        drop(inbox, f"{name}.json", 1)
        live = db.sql(f"SELECT v FROM {files(inbox)}")
        query = live.start(Collected(), checkpoint=tmp_path / "state", trigger="available-now")
        query.await_termination()
        assert query.last_progress["sources"][0]["endOffset"]["files"] == 1


@pytest.mark.parametrize(("name", "good", "bad"), [("a.json", '{"k":1,"v":2}', '{"k":'), ("a.csv", "1,2", "x,3")])
def test_an_unreadable_record_fails_the_query_unless_it_has_somewhere_to_go(db, inbox, tmp_path, name, good, bad):
    (inbox / name).write_text(f"{good}\n{bad}\n{good}\n")
    query = f"SELECT * FROM STREAM read_files('{inbox}', schema => 'k INT, v INT', header => false)"
    with refused("FAILED_READ_FILE.NO_HINT", name):
        run(db, query)
    with pytest.warns(hitherto.StreamWarning, match="1 record that could not be read"):
        rows = run(db, query, rejects="delta", rejects_options={"path": tmp_path / "rejects"})
    assert rows.tuples() == [(1, 2), (1, 2)]
    rejects = db.sql(f"SELECT kind, origin, record FROM delta.`{tmp_path}/rejects`").fetchall()
    assert rejects == [("unreadable", str(inbox / name), bad)]


def test_state_and_position_survive_a_restart(db, inbox, tmp_path):
    query = f"SELECT k, sum(v) AS total FROM {files(inbox)} GROUP BY k"
    for name, values, expected in [("a", (1, 2), [(0, 2), (1, 1)]), ("b", (3,), [(0, 2), (1, 4)])]:
        drop(inbox, f"{name}.json", *values)
        assert to_delta(db, query, tmp_path / "out", "complete", checkpoint=tmp_path / "state") == expected
    assert len(list((tmp_path / "state/epochs").iterdir())) == 1


def test_a_stop_commits_what_was_done(db, tmp_path):
    feed = db.input_stream("t", "k STRING, v INT")
    options = {"path": tmp_path / "out", "partitionBy": "k"}
    with db.sql("SELECT * FROM STREAM t").start("delta", trigger="real-time 1 hour", options=options) as query:
        before = pyarrow.total_allocated_bytes()
        feed.push(pyarrow.table({"k": ["a", "b"], "v": [1, 2]}))
        wait_until(lambda: pyarrow.total_allocated_bytes() == before)
        assert query.last_progress is None
    assert sorted(db.sql(f"SELECT * FROM delta.`{tmp_path}/out`").fetchall()) == [("a", 1), ("b", 2)]
    assert (tmp_path / "out/k=a").is_dir()


@pytest.mark.parametrize("sink_committed", [False, True])
def test_a_crash_on_either_side_of_the_sinks_commit_repeats_no_row(db, inbox, tmp_path, sink_committed):
    query, table, epochs = f"SELECT v FROM {files(inbox)}", tmp_path / "out", tmp_path / "state/epochs"
    drop(inbox, "a.json", 1)
    to_delta(db, query, table, checkpoint=epochs.parent)
    shutil.copytree(epochs, tmp_path / "older")
    drop(inbox, "b.json", 2)
    to_delta(db, query, table, checkpoint=epochs.parent)
    shutil.copytree(tmp_path / "older", epochs, dirs_exist_ok=True)
    if not sink_committed:
        max((table / "_delta_log").glob("*.json")).unlink()
    drop(inbox, "c.json", 3)
    assert to_delta(db, query, table, checkpoint=epochs.parent) == [(1,), (2,), (3,)]


def test_a_checkpoint_that_is_older_than_the_sink_is_refused(db, inbox, tmp_path):
    query = f"SELECT v FROM {files(inbox)}"
    to_delta(db, query, tmp_path / "out", checkpoint=tmp_path / "state")
    shutil.copytree(tmp_path / "state", tmp_path / "backup")
    drop(inbox, "a.json", 1)
    to_delta(db, query, tmp_path / "out", checkpoint=tmp_path / "state")
    with refused("STREAMING_CHECKPOINT_DAMAGED", "would repeat rows"):
        to_delta(db, query, tmp_path / "out", checkpoint=tmp_path / "backup")


def test_a_damaged_checkpoint_is_refused(db, inbox, tmp_path):
    live = db.sql(f"SELECT k, count(*) FROM {files(inbox)} GROUP BY k")
    drop(inbox, "a.json", 1)
    live.start(Collected(), "update", tmp_path / "state", "available-now").await_termination()
    [saved] = (tmp_path / "state/epochs").iterdir()
    good, version = saved.read_bytes(), range(16, 24)
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in range(0, len(good), 13)]
    for damaged in [b"", good[:-1], good + b"\0", *flipped]:
        saved.write_bytes(damaged)
        is_of_another_version = len(damaged) == len(good) and any(damaged[at] != good[at] for at in version)
        with refused("STREAMING_CHECKPOINT_MISMATCH" if is_of_another_version else "STREAMING_CHECKPOINT_DAMAGED"):
            live.start(Collected(), "update", tmp_path / "state")
        assert saved.read_bytes() == damaged


def test_a_checkpoint_serves_only_a_query_that_fits_it(db, inbox, tmp_path):
    state, other = tmp_path / "state", tmp_path / "other"
    other.mkdir()
    drop(inbox, "a.json", 1)
    run(db, f"SELECT k, count(*) FROM {files(inbox)} GROUP BY k", None, "update", checkpoint=state)
    db.input_stream("t", "k INT, v INT")
    for query in [
        f"SELECT k, sum(v) FROM {files(inbox)} GROUP BY k",
        f"SELECT k, count(*) FROM {files(other)} GROUP BY k",
        "SELECT k, count(*) FROM STREAM t GROUP BY k",
    ]:
        with refused("STREAMING_CHECKPOINT_MISMATCH"):
            run(db, query, None, "update", checkpoint=state)
    drop(inbox, "b.json", 3, 5)
    changed = f"SELECT count(*) AS n FROM {files(inbox)} WHERE v < 5 GROUP BY k"
    assert run(db, changed, None, "update", checkpoint=state).column("n") == [2]


def test_a_checkpoint_serves_one_query_at_a_time(db, inbox, tmp_path):
    live = db.sql(f"SELECT v FROM {files(inbox)}")
    with live.start(print, checkpoint=tmp_path / "state") as first, refused("STREAMING_CHECKPOINT_IN_USE"):
        live.start(print, checkpoint=tmp_path / "state")
    with live.start(print, options={"checkpointLocation": tmp_path / "state"}) as second:
        assert second.id == first.id


def test_the_rate_source_goes_on_where_it_stopped(db, tmp_path):
    db.sql("CREATE TEMP VIEW r USING rate OPTIONS (rowsPerSecond 1000)")
    query = "SELECT value, unix_micros(timestamp) - 1000 * value AS start FROM STREAM r"
    rows = [row for _ in range(3) for row in run(db, query, checkpoint=tmp_path).tuples()]
    assert rows == [(value, rows[0][1]) for value in range(len(rows))]


def test_a_delta_table_must_fit_the_query(db, inbox, tmp_path):
    drop(inbox, "a.json", 1)
    to_delta(db, f"SELECT k, bigint(v) AS v FROM {files(inbox)}", tmp_path / "out")
    for columns in ["k AS other", "double(v) AS v", "v, v"]:
        with refused("DELTA_METADATA_MISMATCH"):
            to_delta(db, f"SELECT {columns} FROM {files(inbox)}", tmp_path / "out")
    assert to_delta(db, f"SELECT v + 1 AS V, 2 AS k FROM {files(inbox)}", tmp_path / "out") == [(1, 1), (2, 2)]
    with refused("STREAMING_OUTPUT_MODE.UNSUPPORTED_DATASOURCE"):
        to_delta(db, f"SELECT v FROM {files(inbox)}", tmp_path / "out", "update")


def test_a_delta_table_streams_its_rows_and_then_its_appends(db, tmp_path):
    db.sql(f"CREATE TABLE t USING delta LOCATION '{tmp_path}/t' AS SELECT 1 AS v")
    db.sql("INSERT INTO t VALUES (2)")
    with db.sql("SELECT v FROM STREAM t").start(rows := Collected(), checkpoint=tmp_path / "state") as query:
        db.sql("INSERT INTO t VALUES (3)")
        query.process_all_available()
    assert sorted(rows.column("v")) == [1, 2, 3]
    source = f"SELECT v FROM STREAM delta.`{tmp_path}/t`"
    assert run(db, f"{source} WITH (startingVersion = 2)").column("v") == [3]
    assert len(run(db, f"{source} WITH (maxFilesPerTrigger = 1)").batches) == 3
    db.sql("INSERT OVERWRITE t VALUES (4)")
    db.sql("INSERT INTO t VALUES (5)")
    with refused("DELTA_SOURCE_TABLE_IGNORE_CHANGES"):
        run(db, source, checkpoint=tmp_path / "state")
    assert run(db, f"{source} WITH (skipChangeCommits = true)", checkpoint=tmp_path / "state").column("v") == [5]


def test_a_delta_sink_can_be_named(db, inbox, tmp_path):
    drop(inbox, "a.json", 1)
    query, stored = f"SELECT v FROM {files(inbox)}", hitherto.connect(warehouse=tmp_path / "warehouse")
    for rows in ([(1,)], [(1,), (1,)]):
        run(stored, query, "delta", options={"table": "default.copied"})
        assert stored.sql("SELECT * FROM copied").fetchall() == rows
    with refused("INVALID_ARGUMENT", "warehouse"):
        run(db, query, "delta", options={"table": "copied"})
