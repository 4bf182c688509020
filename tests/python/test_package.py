"""The Python package: settings, parameters, show(), errors, threads and signals."""

import os
import pickle
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hitherto

ENDLESS = "SELECT sum(id % 7) FROM range(1000000000000000)"


def test_settings():
    db = hitherto.connect(threads=3, memory_limit="64MB", conf={"spark.sql.ansi.enabled": False})
    settings = dict(db.sql("SET").fetchall())
    assert (settings["hitherto.threads"], settings["hitherto.memoryLimit"]) == ("3", str(64 << 20))
    assert db.sql("SELECT 1 / 0").fetchall() == [(None,)]
    with pytest.raises(hitherto.Error, match="INVALID_CONF_VALUE"):
        hitherto.connect(threads=0)


def test_a_query_runs_when_it_is_read(db):
    db.sql("CREATE TABLE t (n INT)")
    result = db.sql("SELECT n FROM t")
    db.sql("INSERT INTO t VALUES (1)")
    db.sql("DROP TABLE t")
    db.close()
    assert result.fetchall() == result.fetchall() == [(1,)]
    with pytest.raises(ValueError, match="closed"):
        db.sql("SELECT 1")


def test_commands_have_no_rows(db):
    result = db.sql("CREATE TEMP VIEW v AS SELECT 1")
    assert (result.dtypes, result.fetchall(), result.to_arrow().shape) == ([], [], (0, 0))


@pytest.mark.parametrize(
    ("value", "sql_type"),
    [
        (None, "void"),
        (True, "boolean"),
        (-(2**31), "int"),
        (2**31, "bigint"),
        (10**30, "decimal(31,0)"),
        (0.1, "double"),
        (float("-inf"), "double"),
        (Decimal("-0.050"), "decimal(3,3)"),
        (Decimal("1E+3"), "decimal(4,0)"),
        ("'; DROP TABLE t; -- \0\\ é", "string"),
        (b"\0\xff", "binary"),
        (date(1, 2, 3), "date"),
        (time(1, 2, 3, 4), "time(6)"),
        (datetime(2026, 1, 2, 3, 4, 5, 6, timezone(timedelta(hours=-5))), "timestamp"),
        (timedelta(-1, 2, 3), "interval day to second"),
        ([], "array<void>"),
        ([[1, None], [2**40]], "array<array<bigint>>"),
        ({"a": 1.5}, "map<string,double>"),
    ],
    ids=repr,
)
def test_parameters_come_back_unchanged(db, value, sql_type):
    for result in (db.sql("SELECT :x AS v", args={"x": value}), db.sql("SELECT ? AS v", args=[value])):
        assert result.dtypes == [("v", sql_type)]
        assert result.fetchall() == [(value,)]


def test_timestamp_parameters(db):
    db.sql("SET TIME ZONE 'Asia/Tokyo'")
    moments = [datetime(2026, 1, 1), pd.Timestamp("2026-01-01 00:00:00.000000001", tz="UTC")]
    printed = db.sql("SELECT CAST(? AS STRING), CAST(? AS STRING)", args=moments).fetchall()
    assert printed == [("2026-01-01 00:00:00", "2026-01-01 09:00:00.000000001")]


def test_bad_parameters(db):
    with pytest.raises(hitherto.Error, match="UNBOUND_SQL_PARAMETER"):
        db.sql("SELECT :a", args={"b": 1})
    with pytest.raises(TypeError):
        db.sql("SELECT ?", args=[object()])


def test_nested_values_that_python_cannot_mirror(db):
    rows = db.sql("SELECT named_struct('a', 1, 'a', 2), map(array(1, 2), 'x'), struct()").fetchall()
    assert rows == [((1, 2), {(1, 2): "x"}, {})]
    with pytest.raises(hitherto.Error, match="DATETIME_OVERFLOW"):
        db.sql("SELECT DATE '+10000-01-01'").fetchall()


def test_fetchall_spells_every_date_and_time(db):
    days = db.sql("SELECT date_add(DATE '0001-01-01', int(id)) FROM range(0, 3652059, 23)").fetchall()
    assert days == [(date.fromordinal(n + 1),) for n in range(0, 3652059, 23)]
    chance = random.Random(1)
    ticks = [chance.randrange(-(2**55), 2**57) for _ in range(2000)] + [-1, 0, 253402300799999999]
    db.register("t", pa.table({"n": ticks, "ns": pa.array(ticks, pa.timestamp("ns"))}))
    epoch = datetime(1970, 1, 1)
    assert db.sql("SELECT timestamp_micros(n), ns FROM t").fetchall() == [
        (epoch.replace(tzinfo=timezone.utc) + timedelta(0, 0, n), epoch + timedelta(0, 0, n // 1000)) for n in ticks
    ]


def test_fetchall_keeps_the_digits_of_decimals(db):
    spellings = ["0.00", "-0.05", "18446744073709551616", "-" + "9" * 38, "0." + "9" * 38]
    [row] = db.sql("SELECT " + ", ".join(f"{spelling}BD" for spelling in spellings)).fetchall()
    assert list(map(str, row)) == spellings


def test_keys_are_hashable_at_any_depth(db):
    rows = db.sql("SELECT map(struct(array(struct(1)), 2), map('k', array(struct(3))))").fetchall()
    assert rows == [({(((1,),), 2): {"k": [{"col1": 3}]}},)]


def test_to_pandas_rounds_no_integer(db):
    large = 2**53 + 1
    frame = db.sql(
        f"SELECT small, n, array(n, NULL) a, 1.5 n FROM VALUES (1L, {large}), (NULL, NULL) t(small, n)"
    ).to_pandas()
    assert list(map(str, frame.dtypes)) == ["float64", "Int64", "object", "object"]
    assert list(frame.columns) == ["small", "n", "a", "n"]
    assert (frame.iloc[0, 1], list(frame.iloc[0, 2]), frame.iloc[0, 3]) == (large, [large, None], Decimal("1.5"))
    frame.iloc[0, 0] = 7
    assert frame.iloc[0, 0] == 7


def test_to_polars_tells_repeated_names_apart(db):
    frame = db.sql("SELECT 1 ts, 2 ts, 3 ts_1, 4 ts").to_polars()
    assert frame.to_dicts() == [{"ts": 1, "ts_2": 2, "ts_1": 3, "ts_3": 4}]


@pytest.mark.parametrize(
    "index", [pd.RangeIndex(2, name="k"), pd.MultiIndex.from_tuples([(0, 5), (1, 6)], names=["k", None])]
)
def test_a_named_index_is_a_column(db, index):
    db.register("t", pd.DataFrame({"a": [7, 8]}, index))
    assert (db.sql("FROM t").columns, db.sql("FROM t").fetchall()) == (["a", "k"], [(7, 0), (8, 1)])


@pytest.mark.parametrize(
    ("early", "late", "sql_type"),
    [
        (None, "x", "string"),
        (1, 0.5, "double"),
        (Decimal("0.05"), Decimal("-0.25"), "decimal(2,2)"),
        (Decimal("1.5"), Decimal("-123.456"), "decimal(6,3)"),
        ([], [1], "array<bigint>"),
    ],
    ids=repr,
)
def test_objects_get_one_type_however_late_they_differ(db, early, late, sql_type):
    values = [early] * 20_000 + [late, None]
    db.register("t", pd.DataFrame({"v": pd.Series(values, dtype=object)}))
    assert db.sql("FROM t").dtypes == [("v", sql_type)]
    assert db.sql("FROM t").fetchall() == [(value,) for value in values]


def test_a_column_of_mixed_objects_is_named(db):
    with pytest.raises(hitherto.Error, match="`odd` fit no one SQL type"):
        db.register("t", pd.DataFrame({"odd": [1, "x"]}))


def test_parameters_may_come_out_of_frames(db):
    given = [np.bool_(True), np.array([1, 2]), pd.NA, pd.NaT]
    assert db.sql("SELECT ?, ?, ?, ?", given).fetchall() == [(True, [1, 2], None, None)]


def test_a_row_can_be_pickled():
    assert pickle.loads(pickle.dumps(hitherto.Row(a=1, b="x"))).asDict() == {"a": 1, "b": "x"}


def test_drop_duplicates_after_a_semicolon_and_a_comment(db):
    assert db.sql("VALUES (';'), (';'); -- twice").drop_duplicates().fetchall() == [(";",)]


def test_fetchall_needs_no_other_package():
    script = "import hitherto, sys; hitherto.connect().sql('SELECT current_date()').fetchall(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pyarrow", "numpy", "pandas", "polars"} & set(modules)


AWKWARD = "SELECT 'a\\nb\\tc' AS `x\ny`, '漢字漢字漢字' AS b, '😀😀😀' AS c, NULL AS a_long_name FROM range(2)"


# As Spark 4.3.0 lays these out.
@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        (
            (1, False),
            [
                "+-------+------------+------+-----------+",
                "|x\\ny   |b           |c     |a_long_name|",
                "+-------+------------+------+-----------+",
                "|a\\nb\\tc|漢字漢字漢字|😀😀😀|NULL       |",
                "+-------+------------+------+-----------+",
                "only showing top 1 row",
            ],
        ),
        (
            (2, 4),
            [
                "+----+-----+----+-----------+",
                "|x\\ny|    b|   c|a_long_name|",
                "+----+-----+----+-----------+",
                "|a...|漢...|?...|       NULL|",
                "|a...|漢...|?...|       NULL|",
                "+----+-----+----+-----------+",
                "",
            ],
        ),
        (
            (-1, 3),
            [
                "+----+---+---+-----------+",
                "|x\\ny|  b|  c|a_long_name|",
                "+----+---+---+-----------+",
                "+----+---+---+-----------+",
                "only showing top 0 rows",
            ],
        ),
    ],
)
def test_show(db, capsys, arguments, lines):
    db.sql(AWKWARD).show(*arguments)
    assert capsys.readouterr().out == "\n".join(lines) + "\n"


def test_show_reads_no_more_than_it_prints(db, capsys):
    db.sql("SELECT repeat('x', 21) AS s FROM range(1000000000000000)").show()
    lines = capsys.readouterr().out.splitlines()
    assert lines[3:] == [f"|{'x' * 17}...|"] * 20 + [lines[0], "only showing top 20 rows"]


@pytest.mark.parametrize("read", ["show", "fetchall", "to_arrow", "to_pandas", "to_polars", "__iter__"])
def test_errors_have_a_class_however_rows_are_read(db, read):
    result = db.sql("SELECT 1 / (id - 1) FROM range(3)")
    with pytest.raises(hitherto.Error) as raised:
        list(getattr(result, read)())
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.error_class, error.sqlstate) == ("DIVIDE_BY_ZERO", "22012")
    assert "^^^" in str(error)


def test_a_stream_reports_errors_to_its_reader(db):
    with pytest.raises(OSError, match="DIVIDE_BY_ZERO"):
        pa.table(db.sql("SELECT 1 / (id - 900000) FROM range(1000000)"))


def test_streams_of_one_connection_can_be_interleaved(db):
    result = db.sql("SELECT id FROM range(600000)")
    for first, second in zip(*(pa.RecordBatchReader.from_stream(result) for _ in range(2)), strict=True):
        assert first.equals(second)
        assert db.sql("SELECT 1").fetchall() == [(1,)]


def test_threads_share_a_connection(db):
    def total(n):
        db.register(f"frame{n}", pa.table({"v": range(n)}))
        return db.sql(f"SELECT sum(v) FROM frame{n}").fetchall()[0][0]

    sizes = range(70_000, 70_040)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(total, sizes)) == [n * (n - 1) // 2 for n in sizes]


def test_another_thread_runs_and_can_interrupt(db):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(db.sql(ENDLESS).fetchall)
        while not running.done():
            db.interrupt()
    assert running.exception().error_class == "OPERATION_CANCELED"
    assert db.sql("SELECT 1").fetchall() == [(1,)]


def drain(result):
    for _ in pa.RecordBatchReader.from_stream(result):
        pass


@pytest.mark.parametrize(
    "work",
    [
        lambda db: db.sql(ENDLESS).show(),
        lambda db: db.sql(ENDLESS).fetchall(),
        lambda db: db.sql(ENDLESS).to_arrow(),
        lambda db: db.sql(f"CREATE TABLE t AS {ENDLESS}"),
        lambda db: drain(db.sql(ENDLESS)),
        lambda db: pa.table(db.sql("SELECT id FROM range(10000000000000) WHERE id % 1000003 = 0")),
        lambda db: db.register("copy", db.sql(ENDLESS)),
    ],
    ids=["show", "fetchall", "to_arrow", "command", "stream", "many waves", "register"],
)
def test_ctrl_c(db, work):
    def work_until_python_notices():
        try:
            work(db)
        finally:
            timer.join()

    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        work_until_python_notices()
    assert db.sql("SELECT 1").fetchall() == [(1,)]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_use_the_connection():
    db = hitherto.connect(threads=4)
    query = db.sql("SELECT sum(id) FROM range(1000000)")
    expected = query.fetchall()
    child = os.fork()
    if child == 0:
        try:
            os._exit(query.fetchall() != expected)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert query.fetchall() == expected == [(499_999_500_000,)]
