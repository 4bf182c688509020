"""Window joins, markouts, feature chains and kept indexes, against nested loops on seeded random tables."""

import math
import operator
import re
import shlex
import statistics
import subprocess
from collections import namedtuple
from pathlib import Path
from random import Random

import pyarrow as pa
import pytest

import hitherto

Row = namedtuple("Row", "id k t v")
SCHEMA = pa.schema({"id": pa.int32(), "k": pa.string(), "t": pa.int64(), "v": pa.int32()})
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Tables:
    """A connection with random settings, which makes random tables of one shape."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.keys, self.span = self.random.choice([1, 4, 60]), self.random.choice([8, 100, 5000])
        conf = {
            "hitherto.batchRows": self.random.choice([3, 50, 4096]),
            "hitherto.morselRows": self.random.choice([4, 4, 64, 65536]),
        }
        self.db = hitherto.connect(threads=self.random.randint(1, 4), conf=conf)

    def rows(self, count, first_id=0):
        def sometimes(value):
            return value if self.random.random() < 0.95 else None

        draw = self.random.randrange
        rows = [
            (sometimes(f"key {draw(self.keys)}"), sometimes(draw(self.span)), sometimes(draw(9))) for _ in range(count)
        ]
        if self.random.random() < 0.5:
            rows.sort(key=lambda row: row[1] or 0)
        return [Row(first_id + number, *row) for number, row in enumerate(rows)]

    def register(self, name, rows):
        self.db.register(name, pa.Table.from_pylist([row._asdict() for row in rows], SCHEMA))

    def add(self, name, count=None):
        rows = self.rows(self.random.choice([0, 5, 60, 150]) if count is None else count)
        self.register(name, rows)
        return rows

    def ask(self, query):
        return self.db.sql(query).fetchall()

    def plan(self, query):
        return self.ask(f"EXPLAIN ANALYZE {query}")[0][0]


def same_key(a, b):
    return a.k is not None and a.k == b.k


def in_time_order(rows):
    return sorted((row for row in rows if row.t is not None), key=lambda row: row.t)


def latest(rows, left, time):
    earlier = [row for row in in_time_order(rows) if same_key(left, row) and time is not None and row.t <= time]
    return earlier[-1] if earlier else None


def values(rows):
    return [row.v for row in rows if row.v is not None]


def unless_empty(function):
    return lambda rows: function(values(rows)) if values(rows) else None


COMBINABLE = {
    "count(*)": len,
    "count(r.v)": lambda rows: len(values(rows)),
    "sum(r.v)": unless_empty(sum),
    "sum(CAST(r.v AS DOUBLE))": unless_empty(sum),
    "avg(r.v)": unless_empty(statistics.fmean),
    "avg(CAST(r.v AS DOUBLE))": unless_empty(statistics.fmean),
    "min(r.v)": unless_empty(min),
    "max(CAST(r.v AS DOUBLE))": unless_empty(max),
    "min(CAST(r.v AS DOUBLE)) FILTER (WHERE r.v > 2)": lambda rows: min(
        (v for v in values(rows) if v > 2), default=None
    ),
    "min(r.t)": lambda rows: min((row.t for row in rows if row.t is not None), default=None),
    "max(r.k)": lambda rows: max((row.k for row in rows if row.k), default=None),
    "count(r.id) FILTER (WHERE r.v > 4)": lambda rows: sum(value > 4 for value in values(rows)),
}
AGGREGATES = {
    **COMBINABLE,
    "first(r.id)": lambda rows: rows[0].id if rows else None,
    "last(r.id)": lambda rows: rows[-1].id if rows else None,
    "collect_list(r.id)": lambda rows: [row.id for row in rows],
    "size(collect_set(r.v))": lambda rows: len(set(values(rows))),
    "median(r.v)": unless_empty(statistics.median),
    "sum(8 DIV r.v) FILTER (WHERE r.v > 0)": lambda rows: (
        sum(8 // v for v in values(rows) if v) if any(values(rows)) else None
    ),
    "count(r.v) - l.id + l.id": lambda rows: len(values(rows)),
}


class Band:
    def __init__(self, tables, may_vary):
        random = tables.random
        self.start = random.randint(-tables.span // 3, 2)
        self.width = random.randint(-1, tables.span // 2)
        self.varies = may_vary and random.random() < 0.4
        self.low, self.high = random.choice(["<", "<=", "<="]), random.choice(["<", "<=", "<="])
        low, high = f"l.t + {self.start}", f"l.t + {self.start + self.width}" + " - l.v * l.v" * self.varies
        closed = self.low == self.high == "<="
        self.sql = f"r.t BETWEEN {low} AND {high}" if closed else f"r.t {self.high} {high} AND {low} {self.low} r.t"

    def rows(self, left, right, prevailing=False):
        if left.t is None or (self.varies and left.v is None):
            return []
        start = left.t + self.start
        end = start + self.width - (left.v**2 if self.varies else 0)
        right = [row for row in in_time_order(right) if same_key(left, row)]
        before = [row for row in right if not COMPARISONS[self.low](start, row.t)]
        after = right[len(before) :]
        inside = [row for row in after if COMPARISONS[self.high](row.t, end)]
        adds_one = prevailing and end >= start and not (after and after[0].t == start)
        return before[-1:] + inside if adds_one else inside


@pytest.mark.parametrize("seed", range(150))
def test_window_join(seed):
    tables = Tables(seed)
    left, right, band = tables.add("l"), tables.add("r"), Band(tables, may_vary=True)
    prevailing, filtered = tables.random.random() < 0.4, tables.random.random() < 0.3
    query = f"""SELECT * FROM l WINDOW JOIN r MATCH_CONDITION ({band.sql}) {"INCLUDE PREVAILING" * prevailing}
        {"ON l.k = r.k AND r.id % 3 > 0 AND l.id % 5 > 0" if filtered else "USING (k)"}
        AGGREGATE ({", ".join(AGGREGATES)})"""
    right = [row for row in right if not filtered or row.id % 3]
    windows = [band.rows(row, right, prevailing) if not filtered or row.id % 5 else [] for row in left]
    expected = [(*row, *(f(rows) for f in AGGREGATES.values())) for row, rows in zip(left, windows, strict=True)]
    assert tables.ask(query) == expected


@pytest.mark.parametrize("seed", range(60))
def test_a_grouped_band_join_slides(seed):
    tables = Tables(seed)
    left, right, band = tables.add("l"), tables.add("r"), Band(tables, may_vary=False)
    join, key = (
        tables.random.choice(["l JOIN r", "r JOIN l", "l LEFT JOIN r", "r RIGHT JOIN l"]),
        tables.random.choice("kv"),
    )
    query = f"SELECT l.{key}, {', '.join(COMBINABLE)} FROM {join} ON l.k = r.k AND {band.sql} GROUP BY l.{key}"
    padding = [Row(None, None, None, None)] if len(join) > len("l JOIN r") else []
    groups = {}
    for row in left:
        for match in band.rows(row, right) or padding:
            groups.setdefault(getattr(row, key), []).append(match)
    assert "WindowJoin" in tables.plan(query)
    expected = {key: tuple(f(rows) for f in COMBINABLE.values()) for key, rows in groups.items()}
    assert {key: tuple(results) for key, *results in tables.ask(query)} == expected


@pytest.mark.parametrize("width", [0, 40, 9000, 100_000])
def test_many_windows_agree_with_a_window_function(db, width):
    columns = "id, id % 3 DIV 2 AS k, pmod(hash(id), 50000) AS t, hash(id, 1) / 4 AS v"
    db.sql(f"CREATE TABLE t AS SELECT {columns} FROM range(30000)")
    calls = ["sum(#v)", "avg(#v)", "min(#v)", "max(#t)", "count(#v)"]
    over = f" OVER (PARTITION BY k ORDER BY t RANGE BETWEEN {width} PRECEDING AND 3 FOLLOWING)"
    framed = f"SELECT id, {', '.join(call.replace('#', '') + over for call in calls)} FROM t"
    joined = f"""SELECT l.id, r.* FROM t l WINDOW JOIN t r MATCH_CONDITION (r.t BETWEEN l.t - {width} AND l.t + 3)
        USING (k) AGGREGATE ({", ".join(calls).replace("#", "r.")})"""
    assert db.sql(joined).to_arrow().columns == db.sql(framed).to_arrow().columns


@pytest.mark.parametrize("odd", ["-0.0D", "double('nan')", "-double('nan')", "-double('inf')"])
def test_odd_doubles_order_as_they_do_in_a_window_function(db, odd):
    db.sql(f"CREATE TABLE t AS SELECT id, if(id % 5 = 0, {odd}, hash(id) % 3) AS v FROM range(200)")
    over = "OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING)"
    joined = """SELECT r.* FROM t l WINDOW JOIN t r MATCH_CONDITION (r.id BETWEEN l.id - 2 AND l.id + 1)
        AGGREGATE (min(r.v), max(r.v), sum(r.v))"""
    framed = f"SELECT min(v) {over}, max(v) {over}, sum(v) {over} FROM t"
    assert repr(db.sql(joined).fetchall()) == repr(db.sql(framed).fetchall())


def test_a_huge_value_leaves_no_trace_in_later_windows(db):
    db.sql("CREATE TABLE r AS SELECT id AS t, if(id = 3, 1e300, if(id = 5, double('inf'), 0.1D)) AS v FROM range(100)")
    query = """SELECT total FROM range(100) l WINDOW JOIN r MATCH_CONDITION (r.t BETWEEN l.id - 19 AND l.id)
        AGGREGATE (sum(r.v) AS total)"""
    assert all(math.isclose(total, 2) for (total,) in db.sql(query).fetchall()[25:])


@pytest.mark.parametrize("seed", range(40))
def test_markouts(seed):
    tables = Tables(seed)
    left, right = tables.add("l"), tables.add("r")
    offsets = [tables.random.randint(-tables.span // 2, tables.span // 2) for _ in range(tables.random.randint(1, 4))]
    query = f"""SELECT l.id, later, r.id FROM l LEFT ASOF JOIN r MATCH_CONDITION (r.t <= l.t)
        OFFSETS ({", ".join(map(str, offsets))}) AS later ON l.k = r.k"""
    matches = [
        (row, offset, latest(right, row, None if row.t is None else row.t + offset))
        for row in left
        for offset in offsets
    ]
    assert tables.ask(query) == [(row.id, offset, match and match.id) for row, offset, match in matches]


@pytest.mark.parametrize("seed", range(40))
def test_a_chain_of_feature_tables(seed):
    tables = Tables(seed)
    tables.db.sql("SET hitherto.morselRows = 4")
    tables.db.sql(f"SET hitherto.asof.method = {tables.random.choice(['auto', 'auto', 'sweep', 'index_left'])}")
    expected = [(row, [row.id]) for row in tables.add("l")]
    columns, joins = "l.id", ""
    for name in ("a", "b", "c", "d"):
        features = tables.add(name, tables.random.choice([20, 120]))
        is_inner, time = tables.random.random() < 0.2, tables.random.choice("tttv")
        columns += f", {name}.id, {name}.k"
        joins += f" {'INNER' if is_inner else 'LEFT'} ASOF JOIN {name}"
        joins += f" MATCH_CONDITION (l.{time} >= {name}.t) ON l.k = {name}.k"
        matches = [(row, so_far, latest(features, row, getattr(row, time))) for row, so_far in expected]
        expected = [
            (row, [*so_far, *(match or [None, None])[:2]]) for row, so_far, match in matches if match or not is_inner
        ]
    query = f"SELECT {columns} FROM l {joins}"
    assert tables.ask(query) == [tuple(results) for _, results in expected]
    assert tables.plan(query).count("shared left") >= 3


def test_the_memory_of_feature_tables_does_not_add_up():
    with hitherto.connect(threads=2, memory_limit="64MB") as db:
        rows = "SELECT id % 1000 AS k, pmod(hash(id), 1000000) AS t, id AS v FROM range({})"
        db.sql(f"CREATE TABLE l AS {rows.format(20_000)}")
        db.sql(f"CREATE TEMP VIEW f AS {rows.format(300_000)}")
        joins = " ".join(f"LEFT ASOF JOIN f f{n} MATCH_CONDITION (l.t >= f{n}.t) ON l.k = f{n}.k" for n in range(10))
        matched = " + ".join(f"count_if(f{n}.t = l.t)" for n in range(10))
        assert db.sql(f"SELECT {matched} FROM l {joins}").fetchall() == [(200_000,)]


LOOK_UP = "SELECT l.id, r.{} FROM l LEFT ASOF JOIN r MATCH_CONDITION (l.t >= r.t) ON l.k = r.k"


@pytest.mark.parametrize("seed", range(20))
def test_a_kept_index_follows_its_table(seed):
    tables = Tables(seed)
    right = tables.add("added", 200)
    tables.db.sql("CREATE TABLE r AS SELECT * FROM added")
    for _ in range(3):
        left = tables.add("l", 6)
        for column in ("id", "id", "id", "v", "k", "id"):
            matches = [latest(right, row, row.t) for row in left]
            expected = [(row.id, match and getattr(match, column)) for row, match in zip(left, matches, strict=True)]
            assert tables.ask(LOOK_UP.format(column)) == expected
        assert "kept" in tables.plan(LOOK_UP.format("v"))
        added = tables.rows(40, first_id=len(right))
        tables.register("added", added)
        tables.db.sql("INSERT INTO r SELECT * FROM added")
        right += added


def test_a_kept_index_is_given_up_for_memory_and_can_be_turned_off():
    def uses_kept_index():
        return "kept" in db.sql(f"EXPLAIN ANALYZE {LOOK_UP.format('id')}").fetchall()[0][0]

    with hitherto.connect(threads=1, memory_limit="80MB") as db:
        db.register("r", db.sql("SELECT id, id % 7 AS k, id AS t FROM range(400000)").to_arrow())
        db.sql("CREATE TABLE l AS SELECT * FROM r LIMIT 10")
        assert [uses_kept_index() for _ in range(3)] == [False, False, True]
        db.sql("SET hitherto.asof.keepIndexes = false")
        assert not uses_kept_index()
        db.sql("SET hitherto.asof.keepIndexes = true")
        assert uses_kept_index()
        db.sql("SET hitherto.memoryLimit = 5MB")
        db.sql("SET hitherto.memoryLimit = 80MB")
        assert not uses_kept_index()


JOIN = "SELECT * FROM range(3) l ASOF JOIN range(3) r MATCH_CONDITION "
WINDOW = "SELECT * FROM range(3) l WINDOW JOIN range(3) r MATCH_CONDITION "
BAND = "(r.id BETWEEN l.id - 1 AND l.id) "


@pytest.mark.parametrize(
    ("query", "error"),
    [
        (JOIN + "(l.id >= r.id) TOLERANCE -1", "AS_OF_JOIN.TOLERANCE_IS_NON_NEGATIVE"),
        (JOIN + "(l.id >= r.id) TOLERANCE CAST(NULL AS INT)", "AS_OF_JOIN.TOLERANCE_IS_NON_NEGATIVE"),
        (JOIN + "(l.id / 2 >= r.id) TOLERANCE double('nan')", "AS_OF_JOIN.TOLERANCE_IS_NON_NEGATIVE"),
        (JOIN + "(l.id >= r.id) TOLERANCE l.id", "AS_OF_JOIN.TOLERANCE_IS_UNFOLDABLE"),
        (JOIN + "(l.id >= r.id) TOLERANCE INTERVAL 1 SECOND", "ASOF_JOIN_MATCH_CONDITION_INVALID_TYPE"),
        (
            JOIN + "(timestamp(l.id) >= timestamp(r.id)) TOLERANCE INTERVAL 1 MONTH",
            "ASOF_JOIN_MATCH_CONDITION_INVALID_TYPE",
        ),
        (JOIN + "(string(l.id) NEAREST string(r.id))", "ASOF_JOIN_MATCH_CONDITION_INVALID_TYPE"),
        (JOIN + "(l.id >= r.id) OFFSETS (l.id) AS later", "INVALID_ARGUMENT"),
        (JOIN + "(l.id >= r.id) OFFSETS () AS later", "PARSE_SYNTAX_ERROR"),
        (WINDOW + BAND, "PARSE_SYNTAX_ERROR"),
        (WINDOW + "(r.id <= l.id) AGGREGATE (count(*))", "ASOF_JOIN_MATCH_CONDITION_INVALID_OPERATOR"),
        (WINDOW + "(l.id BETWEEN r.id AND 5) AGGREGATE (count(*))", "ASOF_JOIN_MATCH_CONDITION_INVALID_OPERATOR"),
        (WINDOW + "(string(r.id) BETWEEN 'a' AND 'b') AGGREGATE (count(*))", "ASOF_JOIN_MATCH_CONDITION_INVALID_TYPE"),
        (WINDOW + BAND + "ON l.id <> r.id AGGREGATE (count(*))", "UNSUPPORTED_EXPR_FOR_OPERATOR"),
        (WINDOW + BAND + "AGGREGATE (sum(r.id * l.id))", "UNSUPPORTED_EXPR_FOR_OPERATOR"),
        (WINDOW + BAND + "AGGREGATE (sum(r.id) OVER ())", "UNSUPPORTED_EXPR_FOR_OPERATOR"),
        (WINDOW + BAND + "AGGREGATE (count(DISTINCT r.id))", "DISTINCT_WINDOW_FUNCTION_UNSUPPORTED"),
        (WINDOW + BAND + "AGGREGATE (r.id)", "MISSING_AGGREGATION"),
    ],
)
def test_bad_joins_get_classed_errors(db, query, error):
    with pytest.raises(hitherto.Error, match=re.escape(f"[{error}]")):
        db.sql(query).fetchall()


def test_window_is_still_an_alias_before_a_plain_join(db):
    assert db.sql("SELECT window.id FROM range(1) WINDOW JOIN range(1) r ON window.id = r.id").fetchall() == [(0,)]


@pytest.mark.parametrize("page", ["asof-join.md", "window-join.md", "merge-asof.md"])
def test_the_examples_in_the_manual_run(db, page, shell_path, tmp_path, monkeypatch):
    examples = re.findall(
        r"```(sql|python|sh)\n(.*?)```", (Path(__file__).parents[2] / "docs" / page).read_text(), re.S
    )
    program = Path(shell_path).resolve()
    monkeypatch.chdir(tmp_path)
    rows = """SELECT timestamp_seconds(id) AS ts, ts AS known_at, 'A' AS symbol, 7 AS customer,
        id / 2 AS price, id / 3 AS bid, id AS balance FROM range(9)"""
    for name in ("trades.csv", "trades.parquet", "quotes.parquet", "labels.parquet", "balances.parquet"):
        db.sql(f"COPY ({rows}) TO '{name}'")
    assert examples
    for language, example in examples:
        if language == "sql":
            assert db.sql(example).fetchall()
        elif language == "sh":
            subprocess.run([program, *shlex.split(example)[1:]], check=True)
            assert db.sql("SELECT count(bid_y) FROM 'out.parquet'").fetchall() == [(9,)]
        else:
            exec(example, names := {})
            assert names["joined"]["bid_y"].count() == 9
