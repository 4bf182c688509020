"""Feather and Arrow stream files, from other writers and for other readers."""

import random
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from parquet_samples import assert_same_rows, sample_table

import hitherto


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return hitherto.connect(threads=3, conf={"spark.sql.session.timeZone": "UTC"})


def write(path, batches, new=pa.ipc.new_file, **options):
    with new(path, batches[0].schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        for batch in batches:
            writer.write(batch)


def encoded_table():
    words = ["a", None, "a string too long to lie in its view", "", "é"] * 3
    lists = [[1, None], None, [], [2], [3, 4]] * 3
    columns = {
        "view": pa.array(words, pa.string_view()),
        "large": pa.array(words, pa.large_string()),
        "coded": pa.array(words).dictionary_encode(),
        "coded_inside": pa.array([[word] for word in words], pa.list_(pa.dictionary(pa.int8(), pa.string()))),
        "coded_numbers": pa.array([1.5, None, 2.5] * 5).dictionary_encode(),
        "runs": pa.RunEndEncodedArray.from_arrays([4, 9, 15], ["x", None, "y"]),
        "large_list": pa.array(lists, pa.large_list(pa.int64())),
        "list_view": pa.array(lists, pa.list_view(pa.int64())),
        "pairs": pa.array([[1, 2], None, [3, None]] * 5, pa.list_(pa.int32(), 2)),
        "nothing": pa.nulls(15),
    }
    return pa.table(columns)


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_every_type_and_layout(db, new, compression):
    table = sample_table(300)
    write("plain", table.to_batches(70), new, compression=compression)
    assert_same_rows(db.sql("SELECT * FROM 'plain'").to_arrow(), table)
    table = encoded_table()
    write("encoded", table.to_batches(6), new, compression=compression)
    assert db.sql("SELECT * FROM 'encoded'").to_arrow().to_pylist() == table.to_pylist()
    for name in table.column_names:
        assert db.sql(f"SELECT {name} FROM 'encoded'").to_arrow()[0].to_pylist() == table[name].to_pylist()


@pytest.mark.parametrize("options", [{"emit_dictionary_deltas": True}, {}, {"use_legacy_format": True}])
def test_dictionaries_that_grow_or_are_replaced(db, options):
    values = [["a", "b"], ["a", "b", "c", "a"], ["z"], ["z", "y"]]
    batches = [pa.record_batch({"k": pa.array(part).dictionary_encode()}) for part in values]
    write("t.arrows", batches, pa.ipc.new_stream, **options)
    assert db.sql("SELECT k FROM 't.arrows'").fetchall() == [(k,) for part in values for k in part]


def test_polars_files(db):
    frame = pl.DataFrame({"s": ["x" * 20, None], "c": pl.Series(["u", "v"], dtype=pl.Categorical), "l": [[1], []]})
    frame.write_ipc("t.feather", compression="zstd")
    assert db.sql("SELECT * FROM 't.feather'").fetchall() == frame.rows()


def test_columns_are_matched_by_name(db):
    write("a.arrow", [pa.table({"n": pa.array([1], pa.int8()), "s": [{"x": 1}]})])
    write("b.arrow", [pa.table({"more": ["m"], "s": [{"y": 2.5, "x": 3}], "n": [1 << 40]})])
    rows = db.sql("SELECT n, s.x, s.y, more, _metadata.row_index FROM '*.arrow'").fetchall()
    assert rows == [(1, 1, None, None, 0), (1 << 40, 3, 2.5, "m", 0)]


@pytest.mark.parametrize("compression", ["none", "lz4", "zstd"])
@pytest.mark.parametrize(("name", "read"), [("t.arrow", pa.ipc.open_file), ("t.arrows", pa.ipc.open_stream)])
def test_copy(db, name, read, compression):
    table = sample_table(300)
    db.register("t", table)
    db.sql(f"COPY t TO '{name}' (compression {compression})")
    written = read(name).read_all()
    written.validate(full=True)
    assert_same_rows(written, table)


def test_copy_keeps_our_types(db):
    query = """
        SELECT INTERVAL 2 YEAR AS y, INTERVAL '1:2' HOUR TO MINUTE AS h, make_interval(1, 2, 3) AS i, NULL AS n,
               CAST('01:02:03.45' AS TIME(2)) AS t, array(parse_json('{"a": [1]}')) AS v, id
        FROM range(200000)
    """
    db.sql(f"COPY ({query}) TO 't.arrow'")
    assert db.sql("DESCRIBE SELECT * FROM 't.arrow'").fetchall() == db.sql(f"DESCRIBE {query}").fetchall()
    assert db.sql("SELECT * FROM 't.arrow'").to_arrow().equals(db.sql(query).to_arrow())
    db.sql("COPY (SELECT id FROM range(0)) TO 'empty.arrow'")
    assert pl.read_ipc("empty.arrow").shape == (0, 1)


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_damage_is_an_error_or_harmless(db, new):
    write("good", encoded_table().to_batches(8), new)
    good, rng, refused = Path("good").read_bytes(), random.Random(1), 0
    for _ in range(400):
        damaged = bytearray(good)
        for _ in range(3):
            damaged[rng.randrange(len(good))] = rng.choice([0, 1, 0x7F, 0xFF, rng.randrange(256)])
        Path("bad.arrow").write_bytes(damaged)
        try:
            db.sql("SELECT count(to_json(struct(*))) FROM 'bad.arrow'").fetchall()
        except hitherto.Error:
            refused += 1
    assert 100 < refused < 400
    Path("bad.arrow").write_bytes(good[:-30])
    with pytest.raises(hitherto.Error, match="cut short"):
        db.sql("SELECT * FROM 'bad.arrow'").fetchall()
