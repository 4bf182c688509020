"""Stored tables, checked against the deltalake package in both directions."""

import contextlib
import datetime as dt
import json
import os
import random
import struct
import subprocess
import sys
import threading
import uuid
import zlib
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import refusal

import hitherto

UTC = dt.timezone.utc
UNCHECKED = "SET spark.databricks.delta.retentionDurationCheck.enabled = false"


@pytest.fixture
def db(tmp_path):
    return connect(tmp_path)


def connect(folder):
    return hitherto.connect(warehouse=folder, conf={"spark.sql.session.timeZone": "UTC"})


def rows(db, query):
    return sorted(map(tuple, db.sql(query).fetchall()), key=repr)


def theirs(path, query="SELECT * FROM t", **options):
    reader = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path, **options)).execute(query)
    return sorted((tuple(row.values()) for row in pa.table(reader.read_all()).to_pylist()), key=repr)


def commit_path(table, version):
    return table / "_delta_log" / f"{version:020}.json"


def actions(table, version, kind):
    lines = map(json.loads, commit_path(table, version).read_text().splitlines())
    return [line[kind] for line in lines if kind in line]


def commit(table, version, *lines):
    commit_path(table, version).write_text("".join(json.dumps(line) + "\n" for line in lines))


def with_features(*names, readers=True):
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "writerFeatures": names}
    return {"protocol": protocol | {"readerFeatures": names if readers else []}}


SAMPLE = pa.table(
    {
        "id": [1, 2, 3],
        "flag": [True, False, None],
        "small": pa.array([-128, 127, None], pa.int8()),
        "real": [1.5, float("inf"), None],
        "price": pa.array([Decimal("-1.25"), Decimal("12345678901234567890.12"), None], pa.decimal128(30, 2)),
        "name": ['a/b=c %41"é', "x" * 100, None],
        "day": [dt.date(1500, 1, 1), dt.date(2024, 2, 29), None],
        "at": [dt.datetime(2024, 1, 2, 3, 4, 5, 678901, UTC), dt.datetime(1969, 1, 1, tzinfo=UTC), None],
        "wall": [dt.datetime(2024, 1, 2, 3, 4, 5, 678901), dt.datetime(2000, 1, 1), None],
        "data": [b"\x00\xff", b"", None],
        "items": [[1, None], [], None],
        "pair": [{"a": 1, "b": "x"}, {"a": None, "b": None}, None],
    }
)
PARTITIONINGS = [[], ["flag", "small", "name"], ["day", "at", "wall", "real"]]


@pytest.mark.parametrize("partitions", PARTITIONINGS)
def test_every_type_goes_both_ways(db, tmp_path, partitions):
    db.register("sample", SAMPLE)
    clause = f"PARTITIONED BY ({', '.join(partitions)})" if partitions else ""
    db.sql(f"CREATE TABLE ours USING delta {clause} AS SELECT * FROM sample")
    deltalake.write_deltalake(tmp_path / "theirs", SAMPLE, partition_by=partitions)
    everything = f"SELECT {', '.join(SAMPLE.column_names)} FROM t"
    assert theirs(tmp_path / "ours", everything) == theirs(tmp_path / "theirs", everything)
    for name in ("ours", "theirs", f"delta.`{tmp_path}/theirs`", f"'{tmp_path}/theirs'"):
        assert rows(db, f"SELECT * FROM {name}") == rows(db, "SELECT * FROM sample")
        assert rows(db, f"SELECT id FROM {name} WHERE at >= '2024-01-02 03:04:05.678901'") == [(1,)]
    assert theirs(tmp_path / "ours", "SELECT id FROM t WHERE wall > '2024-01-02 03:04:05.6789'") == [(1,)]


def test_versions_and_checkpoints_go_both_ways(db, tmp_path):
    table = tmp_path / "t"
    db.sql("CREATE TABLE t (n BIGINT) TBLPROPERTIES (delta.checkpointInterval = 3)")
    for n in range(1, 5):
        db.sql(f"INSERT INTO t VALUES ({n})")
    deltalake.DeltaTable(table).delete("n = 2")
    deltalake.write_deltalake(table, pa.table({"n": [9]}), mode="append")
    deltalake.DeltaTable(table).create_checkpoint()
    db.sql("UPDATE t SET n = -n WHERE n = 9")
    expected = [[], [1], [1, 2], [1, 2, 3], [1, 2, 3, 4], [1, 3, 4], [1, 3, 4, 9], [-9, 1, 3, 4]]
    times = {row[0]: row[1] for row in db.sql("DESCRIBE HISTORY t").fetchall()}
    for version, numbers in enumerate(expected):
        wanted = [(n,) for n in numbers]
        assert rows(db, f"SELECT * FROM t VERSION AS OF {version}") == theirs(table, version=version) == wanted
        assert rows(db, f"SELECT * FROM t TIMESTAMP AS OF '{times[version]}'") == wanted
    assert refusal(db, "SELECT * FROM t VERSION AS OF 8").error_class == "DELTA_VERSION_NOT_FOUND"
    assert "EARLIER" in refusal(db, "SELECT * FROM t TIMESTAMP AS OF '2001-01-01'").error_class
    for version in range(3):
        commit_path(table, version).unlink()
    assert rows(db, "SELECT * FROM t VERSION AS OF 4") == theirs(table, version=4) == [(1,), (2,), (3,), (4,)]
    assert rows(connect(tmp_path), "SELECT sum(n) FROM t") == [(-1,)]
    assert refusal(db, "SELECT * FROM t VERSION AS OF 1").error_class == "DELTA_VERSION_NOT_FOUND"


def test_a_checkpoint_in_parts_counts_only_when_whole(db, tmp_path):
    db.sql("CREATE TABLE t TBLPROPERTIES (delta.checkpointInterval = 1) AS SELECT 1 AS n")
    db.sql("INSERT INTO t VALUES (2)")
    whole = tmp_path / "t/_delta_log" / f"{1:020}.checkpoint.parquet"
    contents = pq.read_table(whole)
    whole.unlink()
    pq.write_table(contents.slice(0, 3), whole.with_suffix(f".{1:010}.{2:010}.parquet"))
    assert rows(connect(tmp_path), "SELECT * FROM t") == [(1,), (2,)]
    pq.write_table(contents.slice(3), whole.with_suffix(f".{2:010}.{2:010}.parquet"))
    commit_path(tmp_path / "t", 0).unlink()
    assert rows(connect(tmp_path), "SELECT * FROM t") == [(1,), (2,)]


@pytest.mark.parametrize("seed", range(3))
def test_changes_agree_with_a_model(db, tmp_path, seed):
    chance, model = random.Random(seed), {}
    db.sql(f"CREATE TABLE stored (k INT, p INT, v INT) USING delta {'PARTITIONED BY (p)' if seed else ''}")
    db.sql("CREATE TEMP TABLE held (k INT, p INT, v INT)")
    db.sql(f"SET hitherto.batchRows = {[4096, 7, 64][seed]}")
    for _ in range(12):
        low = chance.randrange(200)
        kind = chance.choice(["merge", "merge", "update", "delete"])
        if kind == "merge":
            source = {k: (k % 3, chance.randrange(9)) for k in chance.sample(range(200), 60)}
            values = ", ".join(f"({k}, {p}, {v})" for k, (p, v) in source.items())
            statement = f"""MERGE INTO {{}} t USING (SELECT * FROM VALUES {values} AS s(k, p, v)) s ON t.k = s.k
                WHEN MATCHED AND s.v = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET v = t.v + s.v
                WHEN NOT MATCHED THEN INSERT *"""
            for k, (p, v) in source.items():
                old = model.pop(k, None)
                if not old or v:
                    model[k] = (old[0], old[1] + v) if old else (p, v)
        elif kind == "update":
            statement = f"UPDATE {{}} SET p = v % 3, v = p WHERE k >= {low}"
            model = {k: (v % 3, p) if k >= low else (p, v) for k, (p, v) in model.items()}
        else:
            statement = f"DELETE FROM {{}} WHERE k BETWEEN {low} AND {low + 30}"
            model = {k: row for k, row in model.items() if not low <= k <= low + 30}
        expected = sorted(((k, *row) for k, row in model.items()), key=repr)
        for name in ("stored", "held"):
            db.sql(statement.format(name))
            assert rows(db, f"SELECT * FROM {name}") == expected
    assert theirs(tmp_path / "stored", "SELECT k, p, v FROM t") == expected


def test_files_that_cannot_match_are_neither_read_nor_rewritten(db, tmp_path):
    table = tmp_path / "t"
    db.sql("CREATE TABLE t (n BIGINT, p STRING) PARTITIONED BY (p)")
    for part in range(3):
        db.sql(f"INSERT INTO t PARTITION (p = 'p{part}') SELECT * FROM range({part * 10}, {part * 10 + 10})")
    (table / actions(table, 1, "add")[0]["path"]).unlink()
    assert rows(db, "SELECT sum(n) FROM t WHERE n >= 10") == rows(db, "SELECT sum(n) FROM t WHERE p > 'p0'") == [(390,)]
    db.sql("MERGE INTO t USING (SELECT 25L AS n) s ON t.n = s.n WHEN MATCHED THEN DELETE")
    assert [gone["path"] for gone in actions(table, 4, "remove")] == [actions(table, 3, "add")[0]["path"]]
    db.sql("INSERT OVERWRITE t PARTITION (p = 'p0') VALUES (-1)")
    assert rows(db, "SELECT p, count(n) FROM t GROUP BY p") == [("p0", 1), ("p1", 10), ("p2", 9)]


def test_types_that_delta_lacks_are_kept_exactly(db, tmp_path):
    query = """SELECT TIMESTAMP_NTZ '2024-01-01 00:00:00.123456789' AS at, TIME '01:02:03.5' AS t,
        named_struct('a`b', array(INTERVAL '1-2' YEAR TO MONTH), 'c', INTERVAL 3 HOURS) AS spans"""
    db.sql(f"CREATE TABLE t USING delta PARTITIONED BY (t) AS {query}")
    again = connect(tmp_path)
    assert again.sql("SELECT * FROM t").dtypes == db.sql(query).dtypes
    assert rows(again, f"SELECT count(*) FROM (SELECT * FROM t INTERSECT {query})") == [(1,)]
    assert theirs(tmp_path / "t", "SELECT at FROM t") == [(1704067200123456789,)]
    assert "INTERVAL" in str(refusal(db, "CREATE TABLE u AS SELECT make_interval(1) AS i"))


@pytest.mark.parametrize("shreds", ["false", "true"])
def test_variants_are_stored(db, tmp_path, shreds):
    db.sql(f"CREATE TABLE t (id BIGINT, v VARIANT) TBLPROPERTIES (delta.enableVariantShredding = {shreds})")
    for start in (0, 1000):
        db.sql(f"INSERT INTO t SELECT id, to_variant_object(named_struct('n', id)) FROM range({start}, {start + 1000})")
    db.sql("DELETE FROM t WHERE variant_get(v, '$.n', 'bigint') = 7")
    assert rows(db, "SELECT id, to_json(v) FROM t WHERE v:n::bigint BETWEEN 7 AND 8") == [(8, '{"n":8}')]
    if shreds == "false":
        assert theirs(tmp_path / "t", "SELECT count(v) FROM t") == [(1999,)]


def test_variant_filters_skip_files(db, tmp_path):
    db.sql("CREATE TABLE t (v VARIANT)")
    for first, second in [('1, "s": "a"', '2, "s": "b"'), ('8, "s": "x"', "null"), ('5, "s": 5', '"9", "s": "y"')]:
        values = (f"""(parse_json('{{"in": {{"n": {members}}}}}'))""" for members in (first, second))
        db.sql(f"INSERT INTO t VALUES {', '.join(values)}")
    (tmp_path / "t" / actions(tmp_path / "t", 1, "add")[0]["path"]).unlink()
    assert rows(db, "SELECT v:in.n::int FROM t WHERE variant_get(v, '$.in.n', 'int') > 7") == [(8,), (9,)]
    assert rows(db, "SELECT v:in.n::int FROM t WHERE v:in.s::string IN ('5', 'x')") == [(5,), (8,)]
    assert "FILE_NOT_EXIST" in refusal(db, "SELECT * FROM t WHERE v:in.n::string = '10'").error_class


def test_pages_and_row_groups_of_large_files_are_skipped_rightly(db):
    db.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, -id AS n, id % 2 AS p FROM range(300000)")
    db.sql("DELETE FROM t WHERE id = 250001")
    found = rows(db, "SELECT n FROM t WHERE (id BETWEEN 250000 AND 250003 AND p = 1) OR n = -4")
    assert found == [(-250003,), (-4,)]


def test_a_large_table_is_rewritten_a_part_at_a_time(tmp_path):
    db = hitherto.connect(warehouse=tmp_path, threads=2, memory_limit="256MB")
    db.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, concat('some text ', id) s, id % 3 p FROM range(3000000)")
    db.sql("DELETE FROM t WHERE id % 100 = 0")
    assert rows(db, "SELECT count(s) FROM t") == [(2970000,)]


def test_definitions_outlive_the_connection(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("7\n")
    db.sql("CREATE SCHEMA s")
    db.sql("USE s")
    db.sql("CREATE TABLE t (n INT NOT NULL COMMENT 'count', c VARCHAR(2)) COMMENT 'note' TBLPROPERTIES (a = 'b')")
    db.sql("INSERT INTO t VALUES (1, 'ab')")
    db.sql("CREATE VIEW v (m) AS SELECT n + 1 FROM t")
    db.sql("CREATE TABLE f (n INT) USING csv LOCATION 'in.csv'")
    db.sql("CREATE TABLE e USING delta LOCATION 'far/away' AS SELECT 5 AS n")
    monkeypatch.chdir("/")
    other = connect(tmp_path)
    assert rows(other, "SELECT * FROM s.v, S.F, s.e") == [(2, 7, 5)]
    assert [row[1] for row in rows(other, "SHOW TABLES IN s")] == ["e", "f", "t", "v"]
    assert rows(other, "DESCRIBE s.t") == [("c", "string", None), ("n", "int", "count")]
    assert rows(other, "SHOW TBLPROPERTIES s.t") == [("a", "b")]
    assert refusal(other, "INSERT INTO s.t VALUES (NULL, '')").error_class == "DELTA_NOT_NULL_CONSTRAINT_VIOLATED"
    assert refusal(other, "INSERT INTO s.t VALUES (1, 'abc')").error_class == "EXCEED_LIMIT_LENGTH"
    other.sql("DROP TABLE s.t")
    other.sql("CREATE TABLE s.t AS SELECT 40 AS n")
    other.sql("CREATE OR REPLACE TABLE s.t AS SELECT n + 1 AS n, 'new' AS c FROM s.t")
    assert rows(db, "SELECT * FROM v") == [(42,)]
    other.sql("DROP SCHEMA s CASCADE")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["far", "in.csv"]
    assert rows(db, f"SELECT * FROM delta.`{tmp_path}/far/away`") == [(5,)]


@pytest.mark.parametrize(
    ("statement", "error_class"),
    [
        ("CREATE TABLE `../out` (n INT)", "INVALID_SCHEMA_OR_RELATION_NAME"),
        ("CREATE SCHEMA `..`", "INVALID_SCHEMA_OR_RELATION_NAME"),
        ("DROP TABLE `./t`", "TABLE_OR_VIEW_NOT_FOUND"),
        ("CREATE TABLE photos (n INT)", "LOCATION_ALREADY_EXISTS"),
        ("CREATE OR REPLACE VIEW t AS SELECT 1", "EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE"),
        ("CREATE VIEW v AS SELECT * FROM brief", "INVALID_TEMP_OBJ_REFERENCE"),
        ("CREATE TABLE u AS SELECT 1 / (id - 1) FROM range(2)", "DIVIDE_BY_ZERO"),
        ("INSERT INTO t VALUES (2, '')", "EMPTY_PARTITION_COLUMN_VALUE"),
        ("DELETE FROM t", "DELTA_CANNOT_MODIFY_APPEND_ONLY"),
        ("ALTER TABLE t SET TBLPROPERTIES (delta.enableRowTracking = true)", "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE"),
        ("VACUUM t RETAIN 1 HOURS", "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT"),
    ],
)
def test_a_refused_statement_changes_nothing(db, tmp_path, statement, error_class):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/one.jpg").touch()
    db.sql("CREATE TEMP VIEW brief AS SELECT 1 AS n, 'a' AS p")
    db.sql("CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES (delta.appendOnly = true) AS SELECT * FROM brief")
    assert refusal(db, statement).error_class == error_class
    assert rows(db, "SELECT * FROM t") == [(1, "a")]
    assert [row[1] for row in rows(db, "SHOW TABLES")] == ["brief", "t"]


def test_features_that_we_lack_and_damaged_logs_are_refused(db, tmp_path):
    table = tmp_path / "t"
    db.sql("CREATE TABLE t AS SELECT 1 AS n")
    commit(table, 1, with_features("rowTracking", readers=False))
    assert rows(db, "SELECT * FROM t") == [(1,)]
    assert "rowTracking" in str(refusal(db, "INSERT INTO t VALUES (2)"))
    commit(table, 2, with_features("catalogManaged"))
    assert "catalogManaged" in str(refusal(db, "SELECT * FROM t"))
    for damage in ("", '{"add":{"path":"x', '{"add":{"size":1}}', "[]"):
        commit_path(table, 2).write_text(damage)
        assert refusal(db, "SELECT * FROM t").error_class == "DELTA_LOG_DAMAGED"
    commit_path(table, 2).rename(commit_path(table, 3))
    assert refusal(db, "SELECT * FROM t").error_class == "DELTA_LOG_DAMAGED"
    assert rows(db, "SELECT * FROM t VERSION AS OF 1") == [(1,)]


def z85(data):
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    words = struct.unpack(f">{len(data) // 4}I", data)
    return "".join(digits[word // 85**place % 85] for word in words for place in range(4, -1, -1))


def test_deletion_vectors_are_read(db, tmp_path):
    table = tmp_path / "t"
    db.sql("CREATE TABLE t AS SELECT * FROM range(200000)")
    # An array of two rows, a bitset of every other row, and a run of 100.
    bitmap = struct.pack("<IQIHHB6H", 1681511377, 1, 0, 12347, 2, 0b100, 0, 1, 1, 32767, 2, 99)
    bitmap += struct.pack("<2H", 3, 7) + b"\x55" * 8192 + struct.pack("<3H", 1, 5, 99)
    gone = {3, 7, *range(65536, 131072, 2), *range(131077, 131177)}
    name = uuid.UUID(int=12345)
    framed = struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (table / f"deletion_vector_{name}.bin").write_bytes(framed)
    vector = {"storageType": "u", "pathOrInlineDv": z85(name.bytes), "offset": 1, "sizeInBytes": len(bitmap)}
    [added] = actions(table, 0, "add")
    changed = added | {"deletionVector": vector | {"cardinality": len(gone)}}
    commit(table, 1, with_features("deletionVectors"), {"add": changed}, {"remove": added})
    total = [(200000 - len(gone), sum(range(200000)) - sum(gone))]
    query = "SELECT count(*), sum(id) FROM t"
    assert rows(db, query) == theirs(table, query) == total
    db.sql("UPDATE t SET id = 8 - id WHERE id IN (2, 3, 6)")
    assert rows(db, query) == theirs(table, query) == total


def test_mapped_columns_are_read_under_their_new_names(db, tmp_path):
    table = tmp_path / "t"
    db.sql("CREATE TABLE t PARTITIONED BY (c2) AS SELECT named_struct('c3', 1) AS c1, 'p' AS c2")

    def mapped(name, kind, number):
        notes = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"c{number}"}
        return {"name": name, "type": kind, "nullable": True, "metadata": notes}

    fields = [mapped("s", {"type": "struct", "fields": [mapped("n", "integer", 3)]}, 1), mapped("part", "string", 2)]
    metadata = actions(table, 0, "metaData")[0] | {
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": ["part"],
        "configuration": {"delta.columnMapping.mode": "name"},
    }
    commit(table, 1, with_features("columnMapping"), {"metaData": metadata})
    assert rows(db, "SELECT s.n, part FROM t") == [(1, "p")]
    assert "columnMapping" in str(refusal(db, "DELETE FROM t"))


def test_optimize_and_vacuum_keep_the_rows_and_other_files(db, tmp_path):
    table = tmp_path / "t"
    db.sql("CREATE TABLE t (n INT, p INT) PARTITIONED BY (p)")
    for n in range(4):
        db.sql(f"INSERT INTO t VALUES ({n}, 0), ({n}, NULL)")
    before = rows(db, "SELECT * FROM t")
    (tmp_path / "outside").mkdir()
    (table / "link").symlink_to(tmp_path / "outside")
    others = [tmp_path / "outside/mine.parquet", table / "notes.txt"]
    for path in others:
        path.touch()
    db.sql("OPTIMIZE t")
    db.sql("VACUUM t")
    assert rows(db, "SELECT * FROM t VERSION AS OF 4") == before
    db.sql(UNCHECKED)
    assert len(rows(db, "VACUUM t RETAIN 0 HOURS DRY RUN")) == 8
    db.sql("VACUUM t RETAIN 0 HOURS")
    assert len(list(table.glob("p=*/*.parquet"))) == 2
    assert rows(db, "SELECT * FROM t") == theirs(table) == before
    assert all(path.exists() for path in others)


WRITER = """
import sys, hitherto
db = hitherto.connect(warehouse=sys.argv[1])
db.sql("CREATE TABLE IF NOT EXISTS t AS SELECT 'count' AS who, 0L AS n")
for n in range(15):
    db.sql(f"INSERT INTO t VALUES ('{sys.argv[2]}', {n})")
    db.sql("UPDATE t SET n = n + 1 WHERE who = 'count'")
    db.sql("INSERT INTO t SELECT 'serial', count(*) FROM t WHERE who = 'serial'")
    if n % 5 == 0:
        db.sql("OPTIMIZE t")
"""


def test_writers_never_lose_each_others_rows(db, tmp_path):
    processes = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, who]) for who in "ab"]
    db.sql("CREATE TABLE IF NOT EXISTS t AS SELECT 'count' AS who, 0L AS n")

    def append(who):
        own = connect(tmp_path)
        for n in range(15):
            own.sql(f"INSERT INTO t VALUES ('{who}', {n})")

    threads = [threading.Thread(target=append, args=(who,)) for who in "cd"]
    for thread in threads:
        thread.start()
    n = 0
    while n < 15:
        with contextlib.suppress(deltalake.exceptions.CommitFailedError):  # it leaves retries to its caller
            deltalake.write_deltalake(tmp_path / "t", pa.table({"who": ["e"], "n": [n]}), mode="append")
            n += 1
    for thread in threads:
        thread.join()
    assert [process.wait() for process in processes] == [0, 0]
    expected = [(who, n) for who in "abcde" for n in range(15)] + [("serial", n) for n in range(30)] + [("count", 30)]
    assert rows(db, "SELECT * FROM t") == theirs(tmp_path / "t") == sorted(expected, key=repr)


@pytest.mark.parametrize("files", [0, 7, 520])
def test_changes_that_spill_are_those_made_in_memory(tmp_path, files):
    statements = [
        "UPDATE t SET s = concat(s, 'x') WHERE id % 3 > 0",
        "DELETE FROM t WHERE id % 5 = 0 OR part = 2",
        "MERGE INTO t USING (SELECT id * 7919 % 3001 AS id FROM range(3001)) u ON t.id = u.id "
        "WHEN MATCHED AND u.id % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET s = 'merged' "
        "WHEN NOT MATCHED THEN INSERT (id, s, part) VALUES (u.id, 'new', 0)",
    ]
    stored, in_memory = connect(tmp_path), hitherto.connect()
    for each in (stored, in_memory):
        each.sql("CREATE TABLE t (id BIGINT, s STRING, part INT) PARTITIONED BY (part)")
        each.sql(f"INSERT INTO t SELECT id, CAST(id AS STRING), id % {files or 1} FROM range({files and 2000})")
    stored.sql("SET hitherto.spillThreshold = 8000")
    for statement in statements[2:] if files > 100 else statements:
        assert rows(stored, statement) == rows(in_memory, statement)
        assert rows(stored, "SELECT * FROM t") == rows(in_memory, "SELECT * FROM t")
    repeated = "MERGE INTO t USING range(9000) u ON t.id = u.id % 3000 WHEN MATCHED THEN UPDATE SET s = 'lost'"
    with pytest.raises(hitherto.Error, match="MERGE_CARDINALITY_VIOLATION"):
        stored.sql(repeated)
    assert rows(stored, "SELECT * FROM t") == rows(in_memory, "SELECT * FROM t")


def test_a_property_is_one_however_it_is_spelt(db):
    db.sql("CREATE TABLE t (n INT) TBLPROPERTIES ('delta.appendonly' = 'true')")
    assert rows(db, "SHOW TBLPROPERTIES t") == [("delta.appendOnly", "true")]
    db.sql("ALTER TABLE t UNSET TBLPROPERTIES ('delta.APPENDONLY')")
    assert rows(db, "SHOW TBLPROPERTIES t") == []


def test_a_stored_view_is_not_replaced_by_one_that_reads_it(db):
    db.sql("CREATE VIEW a AS SELECT 1 AS n")
    db.sql("CREATE VIEW b AS SELECT * FROM a")
    with pytest.raises(hitherto.Error, match="RECURSIVE_VIEW"):
        db.sql("CREATE OR REPLACE VIEW a AS SELECT * FROM b")
    assert rows(db, "SELECT * FROM b") == [(1,)]


def test_old_versions_do_not_stay_in_memory(tmp_path):
    properties = f"'delta.checkpointInterval' = 5, 'note' = '{'x' * 300_000}'"
    with hitherto.connect(warehouse=tmp_path, memory_limit="32MB", threads=1) as db:
        for number in range(120):
            db.sql(f"CREATE OR REPLACE TABLE t TBLPROPERTIES ({properties}) AS SELECT {number} AS n")
        assert db.sql("FROM t").fetchall() == [(119,)]


def test_a_statement_sees_one_version_in_all_its_ctes(db, tmp_path):
    db.sql("CREATE TABLE t USING delta AS SELECT 1 AS id")
    pipe = tmp_path / "pause.csv"
    os.mkfifo(pipe)

    def commit_while_the_statement_waits():
        with pipe.open("w") as pause:
            connect(tmp_path).sql("INSERT INTO t VALUES (2)")
            pause.write("x\n1\n")

    writer = threading.Thread(target=commit_while_the_statement_waits, daemon=True)
    writer.start()
    count = "SELECT count(*) FROM t"
    ctes = f"earlier AS ({count}), pause AS (FROM '{pipe}'), later AS ({count})"
    assert rows(db, f"WITH {ctes} FROM earlier, pause, later") == [(1, 1, 1)]
    writer.join()
    assert rows(db, count) == [(2,)]
