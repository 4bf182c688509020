"""Each way that SHOW PARTITIONING offers really gives the query's rows, when it is followed on one machine."""

from itertools import groupby

import pytest

import hitherto

TABLES = {
    "l": "SELECT id, nullif(int(id % 7), 6) k, id % 3 g, hash(id) % 50 ts FROM range(150)",
    "r": "SELECT id, nullif(id % 9, 5) k, id % 2 g, hash(id, 1) % 50 ts FROM range(90)",
}
ASOF = "l LEFT ASOF JOIN r MATCH_CONDITION (l.ts >= r.ts)"


def load(db, filters):
    for name, rows in TABLES.items():
        db.register(name, db.sql(f"SELECT * FROM ({rows}) WHERE {filters.get(name, 'true')}").to_arrow())


@pytest.mark.parametrize(
    ("query", "way_count"),
    [
        ("SELECT id + 1 FROM l WHERE k > 1", 1),
        (f"SELECT * FROM {ASOF} ON l.k = r.k AND l.g = r.g", 4),
        (f"SELECT l.g, count(r.id) FROM {ASOF} ON l.k = r.k GROUP BY l.g", 1),
        (f"SELECT * FROM {ASOF} ON l.k = r.k AND l.id > r.id", 2),
        ("SELECT r.k, count(*) FROM l JOIN r ON l.k = r.k GROUP BY r.k", 2),
        ("SELECT * FROM l FULL JOIN r ON l.k = r.k", 1),
        ("SELECT * FROM l RIGHT JOIN r ON l.ts < r.k", 1),
        ("SELECT * FROM l a ASOF JOIN l b MATCH_CONDITION (a.ts > b.ts) ON a.k = b.k", 1),
        ("SELECT k, k NOT IN (SELECT k FROM r), (SELECT max(id) FROM r WHERE r.ts < l.ts) FROM l", 1),
        ("SELECT * FROM l WHERE k NOT IN (SELECT k FROM r)", 1),
        ("SELECT k, g, lag(id) OVER (PARTITION BY k, g ORDER BY ts), sum(id) OVER (PARTITION BY g) FROM l", 1),
        ("SELECT k, g FROM l UNION SELECT k, g FROM r", 2),
    ],
)
def test_each_way_gives_every_row_once(db, query, way_count):
    load(db, {})
    expected = sorted(map(repr, db.sql(query).fetchall()))
    ways = [list(cuts) for _, cuts in groupby(db.sql(f"SHOW PARTITIONING {query}").fetchall(), lambda row: row[0])]
    assert len(ways) == way_count
    for way in ways:
        rows = []
        for part in range(3):
            hashed = {table: f"CAST({column} AS {kind})" for _, table, role, column, kind in way if role == "key"}
            hashed |= {table: "id" for _, table, role, _, _ in way if role == "any"}
            load(db, {table: f"pmod(hash({key}), 3) = {part}" for table, key in hashed.items()})
            rows += db.sql(query).fetchall()
        assert sorted(map(repr, rows)) == expected, way


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM l",
        "SELECT * FROM l ORDER BY id",
        "SELECT * FROM l LIMIT 3",
        "SELECT lag(id) OVER (ORDER BY ts) FROM l",
        "SELECT id FROM l UNION ALL SELECT 1",
        f"SELECT r.k, count(*) FROM {ASOF} ON l.k = r.k GROUP BY r.k",
        "SELECT * FROM l a JOIN l b ON a.k = b.g",
        "SELECT sum(id) OVER (PARTITION BY k), sum(id) OVER (PARTITION BY g) FROM l",
    ],
)
def test_refusals(db, query):
    load(db, {})
    with pytest.raises(hitherto.Error) as refusal:
        db.sql(f"SHOW PARTITIONING {query}")
    assert refusal.value.error_class == "CANNOT_PARTITION_QUERY"


def test_candidates_are_the_right_rows_that_can_match(db):
    load(db, {})
    candidates = db.sql(f"SHOW ASOF CANDIDATES SELECT l.id, r.g FROM {ASOF} ON l.k = r.k AND r.id % 4 = 1")
    assert candidates.fetchall() == db.sql("SELECT * FROM r WHERE id % 4 = 1").fetchall()
