"""hitherto.spark on a real standalone cluster gives what one machine gives."""

import threading
import time

import pyarrow.parquet as pq
import pytest
from spark_cluster import kill, standalone_cluster

import hitherto
import hitherto.spark

ROWS = """SELECT id, CASE WHEN hash(id, {seed}) % 4 <> 0 THEN 'hot' WHEN id % 50 > 0 THEN concat('k', id % 37) END k,
                 nullif(timestamp_seconds(pmod(hash(id, {seed}, 1), 900)), timestamp_seconds(7)) ts,
                 int(pmod(hash(id), 20)) v, array(named_struct('a b', id * 0.5BD)) nested,
                 concat('[', id, ', 2]') doc FROM range({rows})"""
JOIN = "SELECT l.id, r.id, r.nested FROM l {} JOIN r MATCH_CONDITION (l.ts {} r.ts) {}"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    db = hitherto.connect(conf={"spark.sql.session.timeZone": "UTC"})
    with standalone_cluster(folder) as cluster:
        frames = {}
        for name, seed, rows in [("l", 1, 4000), ("r", 2, 9000)]:
            table = db.sql(ROWS.format(seed=seed, rows=rows)).to_arrow()
            db.register(name, table)
            pq.write_table(table, folder / f"{name}.parquet", row_group_size=1000)
            frames[name] = cluster.spark.read.parquet(str(folder / f"{name}.parquet"))
        cluster.spark.conf.set("spark.sql.files.maxPartitionBytes", 100_000)
        yield cluster, db, frames


def sorted_rows(table):
    return sorted(map(repr, zip(*(column.to_pylist() for column in table.columns), strict=True)))


def check(db, query, result):
    expected = db.sql(query)
    assert result.dtypes == expected.dtypes
    rows = result.toDF(*(f"c{i}" for i in range(len(result.columns)))).toArrow()
    assert sorted_rows(rows) == sorted_rows(expected.to_arrow())


@pytest.mark.parametrize(
    ("query", "broadcast_rows"),
    [
        (JOIN.format("LEFT ASOF", ">=", "ON l.k = r.k AND r.v > 16"), 0),
        (JOIN.format("ASOF", "<", ""), 0),
        (JOIN.format("LEFT ASOF", "NEAREST", "ON l.k <=> r.k AND l.id % 5 = r.v"), 0),
        (JOIN.format("ASOF", ">", "ON l.v > r.v"), 10_000),
        ("SELECT k, sum(d) FROM (SELECT k, counter_diff(v) OVER (PARTITION BY k ORDER BY ts) d FROM r) GROUP BY k", 0),
        ("SELECT id, j.n FROM l, LATERAL JSON_TABLE(doc, '$[*]' COLUMNS (n INT PATH '$')) j", 0),
    ],
)
def test_rows_equal_those_of_one_machine(world, query, broadcast_rows):
    _, db, frames = world
    check(db, query, hitherto.spark.sql(query, buckets=4, broadcast_rows=broadcast_rows, **frames))


def test_the_defaults_need_no_tuning(world):
    _, db, frames = world
    query = JOIN.format("LEFT ASOF", ">=", "ON l.k = r.k")
    check(db, query, hitherto.spark.sql(query, **frames))


def test_a_large_side_is_not_broadcast(world):
    with pytest.raises(hitherto.Error, match="all of r") as refusal:
        hitherto.spark.sql(JOIN.format("ASOF", ">", "ON l.v > r.v"), broadcast_rows=100, **world[2])
    assert refusal.value.error_class == "CANNOT_PARTITION_QUERY"


def test_a_worker_is_killed_during_the_join(world):
    cluster, db, frames = world
    query = JOIN.format("LEFT ASOF", ">=", "ON l.k = r.k")
    result = hitherto.spark.sql(query, buckets=24, broadcast_rows=0, **frames)
    tracker = cluster.spark.sparkContext.statusTracker()
    killed_after = []

    def kill_during_last_stage():
        deadline = time.monotonic() + 120
        while not killed_after and time.monotonic() < deadline:
            stages = filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))
            killed_after.extend(s.numCompletedTasks for s in stages if s.numTasks == 24 and s.numCompletedTasks)
            time.sleep(0.02)
        kill(cluster.workers[0])

    killer = threading.Thread(target=kill_during_last_stage)
    killer.start()
    check(db, query, result)
    killer.join()
    assert 0 < killed_after[0] < 24
