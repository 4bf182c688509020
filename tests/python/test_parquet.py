"""Parquet files from other writers read as PyArrow reads them."""

import functools
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import refusal
from parquet_samples import TYPES, assert_same_rows, sample_table

import hitherto

OUTSIDE_FILES = sorted((Path(__file__).parents[3] / "shared/data/parquet").glob("*.parquet"))
MODES = [
    {},
    {"hitherto.morselRows": 15},  # cuts row groups into parts
    {"hitherto.batchRows": 7, "hitherto.instructionSet": "baseline"},
    {"hitherto.batchRows": 100, "hitherto.instructionSet": "avx2", "hitherto.threads": 1},
]
SMALL_PAGES = {"data_page_size": 200, "write_batch_size": 37, "row_group_size": 450}
sample = functools.cache(sample_table)


def assert_reads_as(path, expected):
    for conf in MODES:
        assert_same_rows(hitherto.connect(conf=conf).sql(f"SELECT * FROM parquet.`{path}`").to_arrow(), expected)


def error_class(db, sql):
    return refusal(db, sql).error_class


@pytest.mark.parametrize("path", OUTSIDE_FILES, ids=lambda path: path.name)
def test_outside_file(path):
    expected = pq.read_table(path, coerce_int96_timestamp_unit="us")
    if path.name == "int96_from_spark.parquet":
        # The last value overflowed as Spark wrote it. Spark reads it back; PyArrow does not.
        instants = [*expected["a"].cast(pa.int64()).to_pylist()[:-1], 9089380393200000000]
        expected = pa.table({"a": pa.array(instants, pa.timestamp("us"))})
    assert_reads_as(path, expected)


def test_types(tmp_path):
    pq.write_table(sample(1000), tmp_path / "t.parquet")
    dtypes = hitherto.connect().sql(f"SELECT * FROM '{tmp_path}'").dtypes
    assert [name for _, name in dtypes] == [name for _, name in TYPES]


@pytest.mark.parametrize("null_share", [0, 0.002, 0.2, 1])
@pytest.mark.parametrize(
    "options",
    [
        {},
        SMALL_PAGES | {"use_dictionary": False, "compression": "none", "store_decimal_as_integer": True},
        SMALL_PAGES | {"dictionary_pagesize_limit": 300, "use_compliant_nested_type": False},
        SMALL_PAGES | {"data_page_version": "2.0", "use_dictionary": False, "write_page_checksum": True},
    ],
)
def test_page_layouts(tmp_path, options, null_share):
    table = sample(1000, null_share)
    pq.write_table(table, tmp_path / "t.parquet", **options)
    assert_reads_as(tmp_path, table)


@pytest.mark.parametrize("compression", ["gzip", "brotli", "lz4", "zstd"])
def test_codecs(tmp_path, compression):
    pq.write_table(sample(200), tmp_path / "t.parquet", compression=compression, data_page_version="2.0")
    assert_reads_as(tmp_path, sample(200))


@pytest.mark.parametrize(
    ("encoding", "physical_types"),
    [
        ("DELTA_BINARY_PACKED", ["INT32", "INT64"]),
        ("DELTA_LENGTH_BYTE_ARRAY", ["BYTE_ARRAY"]),
        ("DELTA_BYTE_ARRAY", ["BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"]),
        ("BYTE_STREAM_SPLIT", ["INT32", "INT64", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"]),
        ("RLE", ["BOOLEAN"]),
    ],
)
def test_encodings(tmp_path, encoding, physical_types):
    path = tmp_path / "t.parquet"
    pq.write_table(sample(1000), path)
    chosen = {leaf.path: encoding for leaf in pq.ParquetFile(path).schema if leaf.physical_type in physical_types}
    pq.write_table(sample(1000), path, use_dictionary=False, column_encoding=chosen, data_page_size=2000)
    assert_reads_as(path, sample(1000))


def test_required_columns(tmp_path):
    table = sample(1000, 0)
    required = table.cast(pa.schema([field.with_nullable(False) for field in table.schema]))
    pq.write_table(required, tmp_path / "t.parquet", **SMALL_PAGES)
    assert_reads_as(tmp_path, table)


def test_files_from_polars_and_duckdb(tmp_path):
    pq.write_table(sample(1000), tmp_path / "t.parquet")
    pl.read_parquet(tmp_path / "t.parquet").write_parquet(tmp_path / "polars.parquet")
    duckdb.sql(f"COPY (FROM '{tmp_path}/t.parquet') TO '{tmp_path}/duckdb.parquet' (parquet_version v2)")
    for name in ["polars.parquet", "duckdb.parquet"]:
        assert_reads_as(tmp_path / name, sample(1000))


def test_int96_keeps_nanoseconds_when_asked(tmp_path):
    table = pa.table({"t": pa.array([1_000_000_789, -1], pa.timestamp("ns", "UTC"))})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    db = hitherto.connect()
    assert db.sql(f"SELECT * FROM '{tmp_path}'").to_arrow()["t"].cast(pa.int64()).to_pylist() == [1_000_000, -1]
    db.sql(f"CREATE TEMP VIEW v (t TIMESTAMP_LTZ(9)) USING parquet OPTIONS (path '{tmp_path}')")
    assert_same_rows(db.sql("SELECT * FROM v").to_arrow(), table)


@pytest.mark.parametrize("column", [f"c{i}" for i, (kind, _) in enumerate(TYPES) if not pa.types.is_nested(kind)])
def test_bounds_lose_no_row(tmp_path, column):
    table = sample(200).select([column])
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=3)
    db = hitherto.connect(conf={"spark.sql.session.timeZone": "UTC"})
    db.register("everything", table)
    db.sql(f"COPY everything TO '{tmp_path}/own.parquet' (rowGroupRows 3)")
    kind = db.sql("SELECT * FROM everything").dtypes[0][1]
    for (value,) in db.sql(f"SELECT DISTINCT CAST({column} AS STRING) FROM everything LIMIT 8").fetchall():
        for operator in ["=", "<", ">="]:
            sql = f"SELECT count(*) FROM {{}} WHERE {column} {operator} CAST(:value AS {kind})"
            sources = ["everything", f"'{tmp_path}/t.parquet'", f"'{tmp_path}/own.parquet'"]
            counts = {db.sql(sql.format(source), {"value": value}).fetchall()[0] for source in sources}
            assert len(counts) == 1, (value, operator)


def test_skipped_row_groups_and_columns_are_not_read(tmp_path):
    path = tmp_path / "t.parquet"
    times = pa.array([0, 1000, 2000, 3000], pa.timestamp("ms"))
    pq.write_table(pa.table({"t": times, "n": [0, 1, 2, 3]}), path, row_group_size=2, write_page_checksum=True)
    chunk = pq.read_metadata(path).row_group(0).column(1)
    contents = bytearray(path.read_bytes())
    contents[chunk.dictionary_page_offset + chunk.total_compressed_size - 1] ^= 1
    path.write_bytes(contents)
    db = hitherto.connect()
    assert db.sql(f"SELECT n FROM '{path}' WHERE t > TIMESTAMP_NTZ '1970-01-01 00:00:01'").fetchall() == [(2,), (3,)]
    assert db.sql(f"SELECT count(t) FROM '{path}'").fetchall() == [(4,)]
    with pytest.raises(hitherto.Error, match=r"t\.parquet.*`n`.*checksum"):
        db.sql(f"SELECT n FROM '{path}'").fetchall()


def test_columns_are_matched_by_name(tmp_path):
    first = {"n": pa.array([1], pa.int32()), "s": [{"x": 1}], "later": pa.nulls(1)}
    pq.write_table(pa.table(first), tmp_path / "a.parquet")
    pq.write_table(pa.table({"later": ["z"], "S": [{"y": 2}], "extra": [0.5], "N": [2**40]}), tmp_path / "b.parquet")
    db = hitherto.connect()
    assert db.sql(f"SELECT n, s.x, s.y, later, extra FROM '{tmp_path}'").fetchall() == [
        (1, 1, None, None, None),
        (2**40, None, 2, "z", 0.5),
    ]
    spark_spelling = f"parquet.`{tmp_path}`"
    assert db.sql(f"SELECT * FROM {spark_spelling}").dtypes == [
        ("n", "int"),
        ("s", "struct<x:bigint>"),
        ("later", "int"),
    ]
    assert db.sql(f"SELECT s IS NULL, s.x FROM {spark_spelling}").fetchall() == [(False, 1), (False, None)]
    assert error_class(db, f"SELECT n FROM {spark_spelling}") == "FAILED_READ_FILE.NO_HINT"
    assert (
        error_class(db, f"SELECT later FROM {spark_spelling}") == "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH"
    )
    merged = f"CREATE TEMP VIEW v USING parquet OPTIONS (path '{tmp_path}', mergeSchema true)"
    assert error_class(db, merged) == "CANNOT_MERGE_SCHEMAS"


def test_a_schema_widens_columns(tmp_path):
    table = pa.table(
        {"i": pa.array([-7], pa.int32()), "f": pa.array([0.5], pa.float32()), "d": pa.array([1], pa.date32())}
    )
    pq.write_table(
        table.append_column("b", pa.array([b"hi"])).append_column("m", pa.array([12])), tmp_path / "t.parquet"
    )
    db = hitherto.connect()
    columns = "i DOUBLE, f DOUBLE, d TIMESTAMP_NTZ, b STRING, m DECIMAL(30,2), absent INT"
    db.sql(f"CREATE TEMP VIEW v ({columns}) USING parquet OPTIONS (path '{tmp_path}')")
    [row] = db.sql("SELECT * FROM v").fetchall()
    assert [str(value) for value in row] == ["-7.0", "0.5", "1970-01-02 00:00:00", "hi", "12.00", "None"]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (pa.table({"t": pa.array([2**62], pa.timestamp("ms"))}), "FAILED_READ_FILE.NO_HINT"),
        (pa.table({"d": pa.array([1], pa.decimal256(50, 0))}), "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION"),
        (pa.table({"a": [1], "A": [2]}), "COLUMN_ALREADY_EXISTS"),
    ],
)
def test_what_sql_cannot_hold_is_refused(tmp_path, table, expected):
    pq.write_table(table, tmp_path / "t.parquet")
    assert error_class(hitherto.connect(), f"SELECT * FROM '{tmp_path}'") == expected


@pytest.mark.parametrize(
    ("version", "day", "is_refused"), [("2.4.8", -141427, False), ("2.4.8", -141428, True), ("3.0.0", -141428, False)]
)
def test_dates_in_the_calendar_of_spark_2(tmp_path, version, day, is_refused):
    table = pa.table({"d": pa.array([day], pa.date32())}, metadata={"org.apache.spark.version": version})
    pq.write_table(table, tmp_path / "t.parquet")
    if is_refused:
        assert error_class(hitherto.connect(), f"SELECT * FROM '{tmp_path}'").endswith("READ_ANCIENT_DATETIME")
    else:
        assert_reads_as(tmp_path, table)


def test_a_file_replaced_after_binding_is_an_error(tmp_path):
    pq.write_table(pa.table({"n": [1]}), tmp_path / "t.parquet")
    result = hitherto.connect().sql(f"SELECT * FROM '{tmp_path}'")
    pq.write_table(pa.table({"n": [2, 3]}), tmp_path / "t.parquet")
    with pytest.raises(hitherto.Error, match="changed during the query"):
        result.fetchall()


def test_a_lone_wide_row_group_is_shared_among_threads(tmp_path):
    path = tmp_path / "wide.parquet"
    columns = {
        f"c{n}": [None if row % 7 == n % 7 else [f"s{row % 50}", [row, n], row][n % 3] for row in range(5000)]
        for n in range(24)
    }
    pq.write_table(pa.table(columns), path, data_page_size=2000, write_page_index=True)
    answers = []
    for threads in (1, 4):
        db = hitherto.connect(threads=threads)
        assert db.sql(f"SELECT * FROM '{path}'").to_arrow().to_pydict() == columns
        answers.append(db.sql(f"SELECT *, rand(1) FROM '{path}' WHERE c2 > 4000").fetchall())
    assert answers[0] == answers[1]


def test_many_large_dictionaries(tmp_path):
    path, draw = tmp_path / "wide.parquet", np.random.default_rng(1)
    columns = {f"c{n}": pa.array(draw.random(40_000), mask=draw.random(40_000) < n / 200) for n in range(40)}
    stored = pa.table({**columns, "row": np.arange(40_000), "text": pa.array(["a", None] * 20_000)})
    pq.write_table(stored, path, data_page_size=10_000, write_page_index=True)
    db = hitherto.connect()
    assert db.sql(f"SELECT * FROM '{path}'").to_arrow().equals(stored)
    assert db.sql(f"SELECT * FROM '{path}' WHERE row >= 30000").to_arrow().equals(stored.slice(30_000))


@pytest.mark.parametrize(
    "options", [{}, {"write_page_index": True}, {"data_page_version": "2.0"}, {"compression": "none"}]
)
def test_a_lone_row_group_is_read_in_parts(tmp_path, options):
    path, rows = tmp_path / "t.parquet", range(20_000)
    stored = pa.table(
        {
            "row": rows,
            "few": [None if row % 11 == 0 else f"s{row % 50}" for row in rows],
            "many": [f"s{row}" for row in rows],
            "pair": [{"a": row % 3 or None, "b": row / 2} if row % 5 else None for row in rows],
        }
    )
    pq.write_table(stored, path, data_page_size=3000, dictionary_pagesize_limit=30_000, write_batch_size=70, **options)
    db = hitherto.connect(conf={"hitherto.morselRows": 167})
    assert db.sql(f"SELECT * FROM '{path}'").to_arrow().equals(stored)
    some = db.sql(f"SELECT * FROM '{path}' WHERE row BETWEEN 1000 AND 14999")
    assert some.to_arrow().equals(stored.slice(1000, 14_000))
    assert db.sql(f"SELECT count(*) FROM '{path}' WHERE row = _metadata.row_index").fetchall() == [(20_000,)]
