"""Filters skip Parquet pages and whole partitions, and never change an answer by it."""

import random
import re
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_samples import sample_table

import hitherto


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return hitherto.connect(threads=2, conf={"spark.sql.session.timeZone": "UTC"})


def share_read(db, query):
    plan = db.sql(f"EXPLAIN ANALYZE {query}").fetchall()[0][0]
    read, size = re.search(r"([\d.]+) of ([\d.]+) .B read", plan).groups()
    return float(read) / float(size)


@pytest.mark.parametrize(("version", "dictionary"), [("1.0", True), ("2.0", False)])
def test_pages_of_every_type_are_skipped_in_step(db, version, dictionary):
    rows = 1500
    table = sample_table(rows).append_column("id", pa.array([None if 700 < i < 790 else i for i in range(rows)]))
    table = table.append_column("name", pa.array([f"n{i // 100 % 7}" for i in range(rows)]))
    options = {"data_page_version": version, "use_dictionary": dictionary, "row_group_size": 900}
    pq.write_table(table, "plain.parquet", **options)
    pq.write_table(table, "t.parquet", write_page_index=True, data_page_size=200, write_batch_size=17, **options)
    rng = random.Random(1)
    for _ in range(15):
        a, b, c = (rng.randrange(rows) for _ in range(3))
        for condition in [f"id IN ({a}, {b}, {c}, 1499)", f"(id < {a} AND name = 'n3') OR id = {b} OR c11 > 990"]:
            query = f"SELECT string(struct(*)) FROM '{{}}.parquet' WHERE {condition}"
            assert db.sql(query.format("t")).fetchall() == db.sql(query.format("plain")).fetchall()
    assert db.sql("SELECT _metadata.row_index FROM 't.parquet' WHERE id = 1234").fetchall() == [(1234,)]
    assert db.sql("SELECT count(*) FROM 't.parquet' WHERE id IS NULL OR id = 3").fetchall() == [(90,)]


def test_our_page_indexes(db):
    Path("t/day=1").mkdir(parents=True)
    query = "SELECT id, hash(id) AS noise, chr(65 + id div 40000) AS letter, id / 2 AS half FROM range(400000)"
    db.sql(f"COPY ({query}) TO 't/day=1/t.parquet'")
    chunk = pq.read_metadata("t/day=1/t.parquet").row_group(0).column(2)
    assert (chunk.has_column_index, chunk.has_offset_index) == (True, True)
    for condition in ["id = 300000", "letter = 'E'", "half BETWEEN 100000 AND 100005"]:
        query = f"SELECT count(*), sum(noise) FROM 't/*/*.parquet' WHERE {condition} AND day = 1"
        assert db.sql(query).fetchall() == duckdb.sql(query).fetchall()
        assert share_read(db, query) < 0.3


@pytest.mark.parametrize(("suffix", "good", "bad"), [("csv", "n\n1\n", "n\nx\n"), ("json", '{"n":1}\n', '{"n":\n')])
def test_partitions_of_text_that_are_ruled_out_go_unread(db, suffix, good, bad):
    for day, contents in enumerate([good, bad, good]):
        Path(f"t/day={day}").mkdir(parents=True)
        Path(f"t/day={day}/a.{suffix}").write_text(contents)
    db.sql(f"CREATE TEMP VIEW t (n INT) USING {suffix} OPTIONS (path 't', header true)")
    assert db.sql("SELECT n, day FROM t WHERE day IN (0, 2) AND n > 0").fetchall() == [(1, 0), (1, 2)]
    with pytest.raises(hitherto.Error, match="day=1"):
        db.sql("SELECT n FROM t WHERE day > 0").fetchall()
