"""Paths, patterns, folders and partitions."""

import bz2
import gzip
import lzma
import os
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hitherto


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return hitherto.connect(conf={"spark.sql.session.timeZone": "UTC"})


def write(*paths):
    """Gives each file one row, whose `n` is the file's position here."""
    for n, path in enumerate(paths):
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        pq.write_table(pa.table({"n": [n]}), path)


def numbers(db, source):
    return [n for (n,) in db.sql(f"SELECT n FROM {source}").fetchall()]


def test_folders_and_patterns(db):
    write("t/b.parquet", "t/a.parquet", "t/_summary", "t/.hidden", "t/inner/c", "t/_work/d.parquet")
    assert numbers(db, "'t'") == [1, 0, 4]
    assert numbers(db, "parquet.`t/`") == [1, 0]
    assert numbers(db, "'t/*'") == [1, 0, 4]
    assert numbers(db, "'t/{b,a,b}.parquet'") == [1, 0]
    assert numbers(db, "'t/_summary'") == [2]
    assert numbers(db, f"'file://{os.getcwd()}/t/inner'") == [4]
    db.sql("CREATE TEMP VIEW v USING parquet OPTIONS (path 't', recursiveFileLookup true, pathGlobFilter '[bc]*')")
    assert numbers(db, "v") == [0, 4]


def test_a_name_that_exists_is_not_a_pattern(db):
    write("q[1].parquet", "q1.parquet")
    assert numbers(db, "'q[1].parquet'") == [0]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("'absent.parquet'", "PATH_NOT_FOUND"),
        ("'absent/*.parquet'", "PATH_NOT_FOUND"),
        ("parquet.`empty`", "UNABLE_TO_INFER_SCHEMA"),
        ("'text.*'", "UNABLE_TO_INFER_SCHEMA"),
        ("'text.parquet'", "FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER"),
        ("'pipes'", "FAILED_READ_FILE.NO_HINT"),
        ("'dangling'", "FAILED_READ_FILE.FILE_NOT_EXIST"),
        ("'loop'", "LIMIT_EXCEEDED"),
        ("'text.parquet\\0x'", "INVALID_ARGUMENT"),
        ("'" + "{a,b}" * 40 + "'", "LIMIT_EXCEEDED"),
        ("parquet.`mixed`", "CONFLICTING_PARTITION_COLUMN_NAMES"),
    ],
)
def test_bad_paths(db, tmp_path, source, expected):
    for folder in ["empty", "dangling", "loop", "pipes"]:
        os.mkdir(folder)
    (tmp_path / "text.parquet").write_text("these are not columns")
    (tmp_path / "text.csv").write_text("n\n1\n")
    os.mkfifo("pipes/a.parquet")
    os.symlink("nowhere", "dangling/a.parquet")
    os.symlink(".", "loop/again")
    write("mixed/a=1/f.parquet", "mixed/b=1/f.parquet")
    with pytest.raises(hitherto.Error) as caught:
        db.sql(f"SELECT * FROM {source}").fetchall()
    assert caught.value.error_class == expected


@pytest.mark.parametrize(
    ("folders", "kind", "values"),
    [
        (["1", "__HIVE_DEFAULT_PARTITION__"], "int", ["1", None]),
        (["007"], "int", ["7"]),
        (["1", "3000000000"], "bigint", ["1", "3000000000"]),
        (["1", "1.5"], "double", ["1.0", "1.5"]),
        (["1e3"], "decimal(4,0)", ["1000"]),
        (["123456789012345678901"], "decimal(21,0)", ["123456789012345678901"]),
        (["2020-01-02"], "date", ["2020-01-02"]),
        (["2020-01-02 03%3A04%3A05"], "timestamp", ["2020-01-02 03:04:05"]),
        (["01%3A02%3A03"], "time(6)", ["01:02:03"]),
        (["1", "2020-01-01"], "string", ["1", "2020-01-01"]),
        (["INF", "a%2Fb", "true"], "string", ["INF", "a/b", "true"]),
        (["__HIVE_DEFAULT_PARTITION__"], "void", [None]),
    ],
)
def test_partition_types(db, folders, kind, values):
    write(*[f"t/k={folder}/f.parquet" for folder in folders])
    assert db.sql("SELECT * FROM parquet.`t`").dtypes == [("n", "bigint"), ("k", kind)]
    assert db.sql("SELECT CAST(k AS STRING) FROM parquet.`t`").fetchall() == [(value,) for value in values]


def test_where_partitions_start(db):
    write("t/day=1/code=007/f.parquet", "t/day=2/code=008/f.parquet", "t/stray.parquet")
    assert db.sql("SELECT * FROM parquet.`t`").fetchall() == [(0, 1, 7), (1, 2, 8)]
    assert db.sql("SELECT * FROM parquet.`t/day=*`").fetchall() == [(0, 7), (1, 8)]
    assert db.sql("SELECT * FROM 't/day=*'").fetchall() == [(0, 1, "007"), (1, 2, "008")]
    assert db.sql("SELECT * FROM 't'").fetchall() == [(0, 1, "007"), (1, 2, "008"), (2, None, None)]
    db.sql("CREATE TEMP VIEW v (code STRING, n BIGINT) USING parquet OPTIONS (path 't/day=2', basePath 't')")
    assert db.sql("SELECT * FROM v").fetchall() == [(1, 2, "008")]


def test_pruned_partitions_are_not_read(db):
    write("t/day=1/f.parquet", "t/day=2/f.parquet")
    kept, lost = db.sql("SELECT n FROM 't' WHERE day = 2"), db.sql("SELECT n FROM 't' WHERE day = 1")
    os.remove("t/day=1/f.parquet")
    assert kept.fetchall() == [(1,)]
    with pytest.raises(hitherto.Error, match="does not exist"):
        lost.fetchall()


def test_partitions_of_csv(db, tmp_path):
    for day in [1, 2]:
        os.makedirs(f"t/day={day}")
        (tmp_path / f"t/day={day}/f.csv").write_text(f"sym,bid\nA,{day}0\n")
    assert db.sql("SELECT *, _metadata.file_name FROM 't'").fetchall() == [("A", 10, 1, "f.csv"), ("A", 20, 2, "f.csv")]


def test_metadata(db, tmp_path):
    pq.write_table(pa.table({"n": range(5)}), "a b.parquet", row_group_size=2)
    rows = db.sql("SELECT t.*, t._metadata.row_index, _metadata.file_path, _metadata.file_size FROM '*.parquet' AS t")
    uri = f"file:{tmp_path.resolve()}/a%20b.parquet"
    assert rows.fetchall() == [(n, n, uri, os.path.getsize("a b.parquet")) for n in range(5)]
    assert db.sql("SELECT * FROM '*.parquet' WHERE _metadata.row_index = 3").fetchall() == [(3,)]


def test_files_chosen_by_time(db):
    write("t/old.parquet", "t/new.parquet")
    os.utime("t/old.parquet", (0, 1_700_000_000))  # 22:13:20 UTC
    names = "SELECT _metadata.file_name FROM read_files('t', timeZone => 'Asia/Tokyo', {} => '2023-11-15T08:00:00')"
    assert db.sql(names.format("modifiedBefore")).fetchall() == [("old.parquet",)]
    assert db.sql(names.format("modifiedAfter")).fetchall() == [("new.parquet",)]


def test_unfinished_files_are_left_out_only_when_asked(db, tmp_path):
    write("t/k=1/a.parquet", "t/k=2/a.parquet", "t/k=3/a.parquet")
    os.truncate("t/k=1/a.parquet", 20)
    assert db.sql("SELECT DISTINCT k FROM read_files('t', ignoreCorruptFiles => true) ORDER BY k").fetchall() == [
        (2,),
        (3,),
    ]
    with pytest.raises(hitherto.Error, match="k=1"):
        db.sql("SELECT k FROM 't'").fetchall()


def test_damaged_pages_are_left_out_only_when_asked(db):
    os.mkdir("t")
    for name, first in (("a", 0), ("b", 100)):
        db.sql(f"COPY (SELECT * FROM range({first}, {first + 100})) TO 't/{name}.parquet'")
    with open("t/a.parquet", "r+b") as damaged:
        damaged.seek(60)
        damaged.write(b"damage")
    totals = "SELECT count(id), min(id) FROM read_files('t', {} => true)"
    assert db.sql(totals.format("ignoreCorruptFiles")).fetchall() == [(100, 100)]
    with pytest.raises(hitherto.Error, match=r"a\.parquet"):
        db.sql(totals.format("ignoreMissingFiles")).fetchall()


def test_removed_files_are_left_out_only_when_asked(db):
    write("t/k=1/a.parquet", "t/k=2/a.parquet")
    keys = "SELECT DISTINCT k FROM read_files('t', {} => true) WHERE hash(*) IS NOT NULL"
    lenient, strict = db.sql(keys.format("ignoreMissingFiles")), db.sql(keys.format("ignoreCorruptFiles"))
    os.remove("t/k=1/a.parquet")
    assert lenient.fetchall() == [(2,)]
    with pytest.raises(hitherto.Error, match="FILE_NOT_EXIST"):
        strict.fetchall()


@pytest.mark.parametrize("extension", ["csv", "json", "arrow"])
def test_removed_files_of_any_format_are_left_out(db, extension):
    os.mkdir("t")
    for n in range(3):
        db.sql(f"COPY (SELECT {n} AS n) TO 't/{n}.{extension}'")
    strict = db.sql("SELECT n FROM 't'")
    os.symlink("nowhere", f"t/3.{extension}")
    lenient = db.sql("SELECT n FROM read_files('t', ignoreMissingFiles => true)")
    os.remove(f"t/1.{extension}")
    assert lenient.fetchall() == [(0,), (2,)]
    with pytest.raises(hitherto.Error, match="FILE_NOT_EXIST"):
        strict.fetchall()


@pytest.mark.parametrize("extension", ["parquet", "csv", "json", "arrow"])
def test_of_many_bad_files_the_first_is_named(db, extension):
    os.mkdir("t")
    for n in range(200):
        with open(f"t/{n:03}.{extension}", "wb") as damaged:
            damaged.write(b"\x1f\x8b\x08 and then nothing of the kind")
    db.sql("SET hitherto.threads = 4")
    for _ in range(20):
        with pytest.raises(hitherto.Error, match="t/000"):
            db.sql("SELECT * FROM 't'")


def test_text_may_grow_but_not_change_before_it_is_read(db, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a,b\n1,2\n")
    result = db.sql("SELECT a FROM 't.csv'")
    with path.open("a") as log:
        log.write("3,4\n")
    assert result.fetchall() == [(1,), (3,)]
    result = db.sql("SELECT a FROM 't.csv'")
    db.sql("COPY (SELECT 2 AS b, 1 AS a) TO 't.csv'")
    with pytest.raises(hitherto.Error, match="changed during the query"):
        result.fetchall()


@pytest.mark.parametrize("source", ["'{}'", "csv.`{}`", "json.`{}`", "text.`{}`"])
def test_other_compressions_are_refused_by_name(db, tmp_path, source):
    rows = b"a,b\n1,2\n"
    (tmp_path / "t.csv.bz2").write_bytes(bz2.compress(rows))
    (tmp_path / "t.csv.xz").write_bytes(lzma.compress(rows))
    (tmp_path / "t.csv.snappy").write_bytes(b"\0\0\0\x08\0\0\0\x0a" + pa.compress(rows, "snappy", asbytes=True))
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("t.csv", rows)
    for path, name in {"t.csv.bz2": "bzip2", "t.csv.xz": "xz", "t.csv.snappy": "Snappy", "t.zip": "ZIP"}.items():
        with pytest.raises(hitherto.Error, match=f"compressed with {name}"):
            db.sql(f"SELECT * FROM {source.format(path)}").fetchall()


def test_zstd_may_start_with_a_frame_to_skip(db, tmp_path):
    frame = pa.compress(b"a,b\n1,2\n", "zstd", asbytes=True)
    (tmp_path / "t.csv.zst").write_bytes(b"\x50\x2a\x4d\x18\4\0\0\0" + len(frame).to_bytes(4, "little") + frame)
    assert db.sql("SELECT * FROM 't.csv.zst'").fetchall() == [(1, 2)]


def test_no_rows_still_make_a_gzip_file(db, tmp_path):
    db.sql("COPY (SELECT * FROM range(0)) TO 't.jsonl.gz'")
    written = (tmp_path / "t.jsonl.gz").read_bytes()
    assert written.startswith(b"\x1f\x8b")
    assert gzip.decompress(written) == b""


def test_small_csv_files_are_typed_together(db, tmp_path):
    for n in range(100):
        (tmp_path / f"{n:03}.csv").write_text(f"name,x\na,{n if n < 99 else 0.5}\n")
    assert db.sql("SELECT sum(x) FROM '*.csv'").fetchall() == [(sum(range(99)) + 0.5,)]


@pytest.mark.parametrize("name", ["a.csv", "c.csv"])
def test_a_csv_file_without_rows_has_the_header_of_the_others(db, tmp_path, name):
    (tmp_path / "b.csv").write_text("size,1d_return\n7,0.5\n8,0.25\n")
    (tmp_path / name).write_text("size,1d_return\n")
    assert db.sql("SELECT * FROM '*.csv'").fetchall() == [(7, 0.5), (8, 0.25)]


@pytest.mark.parametrize("extension", ["csv", "json", "arrow"])
def test_other_formats_refuse_to_leave_corrupt_files_out(db, extension):
    option = "ignoreCorruptFiles"
    db.sql(f"COPY (SELECT 1 AS n) TO 't.{extension}'")
    assert db.sql(f"SELECT n FROM read_files('t.{extension}', {option} => false)").fetchall() == [(1,)]
    with pytest.raises(hitherto.Error, match=f"{option} for {extension}"):
        db.sql(f"SELECT n FROM read_files('t.{extension}', {option} => true)")


@pytest.mark.parametrize("value", ["+4420", "-01", "12e3"])
def test_a_code_in_a_folder_name_stays_text(db, value):
    write(f"t/k={value}/a.parquet")
    assert db.sql("SELECT k FROM 't'").fetchall() == [(value,)]


@pytest.mark.parametrize(
    ("option", "error"),
    [("pathGlobFilter => '*.{parquet,pq}'", "braces"), ("schema => 'n INT, N INT'", "COLUMN_ALREADY_EXISTS")],
)
def test_options_that_would_mislead_are_refused(db, option, error):
    write("t/a.parquet")
    with pytest.raises(hitherto.Error, match=error):
        db.sql(f"SELECT * FROM read_files('t', {option})")


def test_a_row_of_nulls_is_read_back_from_csv(db):
    db.sql("COPY (SELECT * FROM VALUES ('x', 1, 'y'), (NULL, NULL, NULL), ('z', 2, 'w') t(a, b, c)) TO 't.csv'")
    assert db.sql("SELECT * FROM 't.csv'").fetchall() == [("x", 1, "y"), (None, None, None), ("z", 2, "w")]
