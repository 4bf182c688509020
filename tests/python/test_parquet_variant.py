"""VARIANT columns in Parquet files."""

import json
import re

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hitherto

NO_KEYS = b"\x01\x00\x00"
DOCUMENTS = [{"n": n, "N": "x", "tags": [n, "a", None, {"k": [True]}][: n % 5], f"k{n % 40}": {}} for n in range(9000)]


def read_group(db, folder, rows):
    """Writes the rows as a plain struct, and reads that as a VARIANT."""
    pq.write_table(pa.table({"v": rows}), folder / "group.parquet")
    query = f"SELECT to_json(v), schema_of_variant(v) FROM read_files('{folder}/group.parquet', schema => 'v VARIANT')"
    return db.sql(query).fetchall()


def read_encoded(db, folder, both):
    """The metadata's own size tells where the value starts."""
    width = (both[0] >> 6) + 1
    count = int.from_bytes(both[1 : 1 + width], "little")
    keys = 1 + (count + 2) * width
    middle = keys + int.from_bytes(both[keys - width : keys], "little")
    return read_group(db, folder, [{"metadata": both[:middle], "value": both[middle:]}])[0]


def test_written_variants_are_read_here_and_by_duckdb(db, tmp_path):
    db.register("texts", pa.table({"s": [*map(json.dumps, DOCUMENTS), "null", None]}))
    source = "SELECT parse_json(s) AS v, array(v, NULL) AS a, named_struct('x', v) AS s, map('k', v) AS m FROM texts"
    db.sql(f"COPY ({source}) TO '{tmp_path}/t.parquet' (rowGroupRows 2000)")
    shown = "SELECT to_json(v), to_json(a), to_json(s), to_json(m) FROM"
    assert db.sql(f"{shown} '{tmp_path}'").fetchall() == db.sql(f"{shown} ({source})").fetchall()
    theirs = duckdb.sql(f"SELECT v::JSON FROM '{tmp_path}/t.parquet' LIMIT {len(DOCUMENTS)}").fetchall()
    assert [json.loads(text) for (text,) in theirs] == DOCUMENTS


def test_variants_shredded_by_duckdb(db, tmp_path):
    documents = [{key: value for key, value in document.items() if key != "N"} for document in DOCUMENTS]
    texts = duckdb.from_arrow(pa.table({"s": list(map(json.dumps, documents))}))
    texts.select("s::JSON::VARIANT AS v").write_parquet(f"{tmp_path}/t.parquet")
    assert [json.loads(text) for (text,) in db.sql(f"SELECT to_json(v) FROM '{tmp_path}'").fetchall()] == documents


def test_shredded_keys_keep_their_case_and_may_be_missing(db, tmp_path):
    def row(lower, upper):
        return {"metadata": NO_KEYS, "typed_value": {"a": {"typed_value": lower}, "A": {"value": upper}}}

    rows = read_group(db, tmp_path, [row(1, b"\x00"), row(None, None), None, {"metadata": NO_KEYS}])
    assert [text for text, _ in rows] == ['{"A":null,"a":1}', "{}", None, "null"]


@pytest.mark.parametrize(
    "row",
    [
        {"metadata": b"", "value": b"\x00"},
        {"metadata": b"\x01\x09\x00", "value": b"\x00"},
        {"metadata": NO_KEYS, "value": b""},
        {"metadata": NO_KEYS, "value": b"\x40\xff\xff\xff\x7f"},
        {"metadata": NO_KEYS, "value": b"\x02\x01\x00\x00\x01\x00"},
        {"metadata": NO_KEYS, "value": b"\x00", "typed_value": 1},
        {"metadata": NO_KEYS, "typed_value": {"a": 1}},
        {"metadata": NO_KEYS, "value": 1},
        {"value": b"\x00"},
    ],
)
def test_malformed_groups_are_errors(db, tmp_path, row):
    with pytest.raises(hitherto.Error, match=r"FAILED_READ_FILE.*`v`"):
        read_group(db, tmp_path, [row])


def test_the_specifications_encodings(db, tmp_path, public_data):
    folder = public_data / "variant"
    read = {}
    for path in folder.glob("*.value"):
        row = {"metadata": path.with_suffix(".metadata").read_bytes(), "value": path.read_bytes()}
        read[path.stem] = json.loads(read_group(db, tmp_path, [row])[0][0])
    listed = json.loads(re.sub(r",\s*}\s*$", "}", (folder / "data_dictionary.json").read_text()))
    # The list lacks one value, rounds two numbers otherwise, and spells times in ways of its own.
    assert read.pop("long_string").startswith("This string is for sure and certainly longer than 64 bytes")
    assert read == listed | {
        "primitive_decimal16": 12345678912345678.90,
        "primitive_float": 1.234568e9,
        "primitive_time": "12:33:54.123456",
        "primitive_timestamp": "2025-04-16 16:34:56.78+00:00",
        "primitive_timestamp_nanos": "2024-11-07 12:33:54.123456789+00:00",
        "primitive_timestampntz_nanos": "2024-11-07 12:33:54.123456789",
    }


def test_the_specifications_shredded_files(db, tmp_path, public_data):
    folder = public_data / "shredded-variant"
    for case in json.loads((folder / "cases.json").read_text()):
        query = f"SELECT to_json(var), schema_of_variant(var) FROM '{folder / case['parquet_file']}'"
        if "error_message" in case or "INVALID" in case["parquet_file"]:
            with pytest.raises(hitherto.Error, match="FAILED_READ_FILE"):
                db.sql(query).fetchall()
            continue
        names = case.get("variant_files") or [case["variant_file"]]
        expected = [read_encoded(db, tmp_path, (folder / n).read_bytes()) if n else (None, None) for n in names]
        assert db.sql(query).fetchall() == expected, case


def write_shredded(path, documents, **options):
    """DuckDB puts a JSON integer in a typed column only if it is negative."""
    duckdb.from_arrow(pa.table({"s": list(map(json.dumps, documents))})).select(
        "row_number() OVER () AS id, s::JSON::VARIANT AS v"
    ).write_parquet(str(path), **options)


def outcome(db, query):
    try:
        return db.sql(query).fetchall()
    except hitherto.Error as error:
        return error.error_class


@pytest.fixture
def mixed_files(db, tmp_path):
    """Files that shred the same keys in different ways, or not at all."""
    odd = [{"a": "-7"}, {"a": None, "o": 3}, {"a": {"x": 1}, "o": {"x": "no"}}, [1], None, {"rare": 1}]
    layouts = [
        [{"a": n, "s": f"s{n}", "o": {"x": n / 2, "l": [n]}} for n in range(-40, 0)] + odd,
        [{"a": str(n), "o": {"x": n}} for n in range(-40, 0)],
        [{"a": n << 33, "s": None} for n in range(-40, 0)],
    ]
    for number, documents in enumerate(layouts):
        (tmp_path / f"p={number}").mkdir()
        write_shredded(tmp_path / f"p={number}/t.parquet", documents)
    db.sql(f"COPY (SELECT id, v FROM '{tmp_path}/p=0') TO '{tmp_path}/p=2/unshredded.parquet'")
    db.sql(f"COPY (SELECT 1L AS id) TO '{tmp_path}/p=2/without.parquet'")
    db.sql(f"CREATE TEMP VIEW t AS SELECT * FROM '{tmp_path}'")


@pytest.mark.usefixtures("mixed_files")
@pytest.mark.parametrize("path", ["a", "s", "o", "o.x", "o.l", "o.l[0]", "a.x", "o.absent", "rare"])
def test_pushed_paths_give_the_plain_rows_and_errors(db, path):
    values = [f"to_json(v:{path})"]
    for target in ["int", "bigint", "double", "string", "array<int>"]:
        values += [f"{name}(v, '$.{path}', '{target}')" for name in ("variant_get", "try_variant_get")]
        values += [f"v:{path}::{target}", f"try_cast(v:{path} AS {target})", f"if(id < 3, v:{path}::{target}, NULL)"]
    queries = [f"SELECT {value} FROM t" for value in values]
    number = f"try_variant_get(t.v, '$.{path}', 'bigint')"
    queries += [
        f"SELECT p, id, {number} FROM t WHERE {number} BETWEEN -9 AND -7",
        f"SELECT id FROM t WHERE v:{path}::int = 1",
        f"SELECT {number} AS k, count(*) FROM t GROUP BY k ORDER BY k",
        f"SELECT r.id, {number} FROM range(38, 50) r LEFT JOIN t ON r.id = t.id ORDER BY 1, 2",
        f"SELECT {number}, to_json(v) FROM (SELECT * FROM t ORDER BY id LIMIT 20) t",
        f"SELECT {number} FROM t UNION ALL SELECT {number} FROM t",
    ]
    pushed = [outcome(db, query) for query in queries]
    db.sql("SET hitherto.optimizer.disabledRules = push_variant_paths")
    assert pushed == [outcome(db, query) for query in queries]
    assert {result for result in pushed if isinstance(result, str)} <= {"INVALID_VARIANT_CAST"}


def test_a_filter_on_a_shredded_field_reads_nothing_else(db, tmp_path):
    """Every chunk is wiped but that field's in one row group."""
    path = tmp_path / "t.parquet"
    write_shredded(path, [{"a": n, "s": f"text {n}"} for n in range(-20_480, 0)], row_group_size=2048)
    footer, contents = pq.read_metadata(path), bytearray(path.read_bytes())
    assert footer.num_row_groups > 1
    for group in range(footer.num_row_groups):
        for chunk in map(footer.row_group(group).column, range(footer.num_columns)):
            if group > 0 or chunk.path_in_schema != "v.typed_value.a.typed_value":
                start = chunk.dictionary_page_offset or chunk.data_page_offset
                contents[start : start + chunk.total_compressed_size] = bytes(chunk.total_compressed_size)
    path.write_bytes(contents)
    for value in ["v:a::int", "variant_get(v, '$.a', 'bigint')"]:
        assert db.sql(f"SELECT {value} FROM '{path}' WHERE {value} < -20478").fetchall() == [(-20480,), (-20479,)]
    assert outcome(db, f"SELECT v:s::string FROM '{path}'") == "FAILED_READ_FILE.NO_HINT"
