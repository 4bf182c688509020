"""COPY with partitionBy writes a folder, which is always the old one or the whole new one."""

import os
from pathlib import Path

import pyarrow.dataset as ds
import pytest

import hitherto


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return hitherto.connect(threads=3, conf={"spark.sql.session.timeZone": "America/New_York"})


@pytest.mark.parametrize("options", ["parquet", "csv, compression gzip", "json", "arrow"])
def test_rows_come_back_in_order_within_partitions(db, options):
    query = """
        SELECT id, concat('row ', id) AS note, element_at(array('../a=b%', NULL, '', 'é'), int(id % 4) + 1) AS k,
               timestamp_seconds(1730611800 + id % 3 div 2 * 3600) AS repeated_hour
        FROM range(20000)
    """
    db.sql(f"COPY ({query}) TO 'out/' (format {options}, partitionBy 'k, repeated_hour')")
    assert os.listdir() == ["out"]
    assert sorted(os.listdir("out")) == ["k=", "k=..%2Fa%3Db%25", "k=__HIVE_DEFAULT_PARTITION__", "k=é"]
    assert db.sql("SELECT * FROM 'out' ORDER BY id").fetchall() == db.sql(query).fetchall()
    ids = db.sql("SELECT id FROM 'out' WHERE k = 'é' AND unix_seconds(repeated_hour) = 1730611800").fetchall()
    assert ids == [(i,) for i in range(20000) if i % 4 == 3 and i % 3 < 2]


def test_large_partitions_and_other_readers(db):
    query = "SELECT id, array(id, 1) AS pair, int(id % 3) AS k FROM range(1200000)"
    db.sql(f"COPY ({query}) TO 'out' (format parquet, partitionBy k)")
    assert ds.dataset("out", partitioning="hive").to_table().sort_by("id").equals(db.sql(query).to_arrow())


def test_old_data_goes_only_when_asked_and_replaced(db):
    copy = "COPY (SELECT 10 div (id - {}) AS n, id % {} AS k FROM range(9)) TO 'out' (format csv, partitionBy k{})"
    db.sql(copy.format(20, 3, ""))
    old = db.sql("SELECT * FROM 'out'").fetchall()
    for failing in [copy.format(20, 2, ""), copy.format(8, 2, ", overwrite true"), copy.format(20, 2, ", size 1")]:
        with pytest.raises(hitherto.Error):
            db.sql(failing)
        assert (os.listdir(), db.sql("SELECT * FROM 'out'").fetchall()) == (["out"], old)
    Path("out/thesis.txt").write_text("not ours")
    with pytest.raises(hitherto.Error, match=r"thesis\.txt is no partition"):
        db.sql(copy.format(20, 2, ", overwrite true"))
    Path("out/thesis.txt").unlink()
    db.sql("COPY (SELECT * FROM 'out' WHERE k < 2) TO 'out' (format csv, partitionBy k, overwrite true)")
    assert (os.listdir(), sorted(os.listdir("out"))) == (["out"], ["k=0", "k=1"])


@pytest.mark.parametrize(
    ("columns", "expected"),
    [("c", "INVALID_ARGUMENT"), ("a,a", "INVALID_ARGUMENT"), ("b", "INVALID_PARTITION_COLUMN_DATA_TYPE")],
)
def test_unfit_columns(db, columns, expected):
    with pytest.raises(hitherto.Error) as caught:
        db.sql(f"COPY (SELECT 1 AS a, array(1) AS b) TO 'out' (format parquet, partitionBy '{columns}')")
    assert (caught.value.error_class, os.listdir()) == (expected, [])
