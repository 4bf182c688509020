"""Reading JSON files."""

import gzip
import json
import random

import pyarrow as pa
import pytest

import hitherto

RECORDS = [{"n": n, "s": "],\\\"{é'" * (n % 4), "t": [[n], []][: n % 3]} for n in range(60_000)]
LAYOUTS = {
    "lines": lambda: "\n".join(map(json.dumps, RECORDS)),
    "windows": lambda: "\ufeff" + "\r\n \r\n".join(map(json.dumps, RECORDS)) + "\r\n",
    "array": lambda: json.dumps(RECORDS, ensure_ascii=False),
    "indented array": lambda: json.dumps(RECORDS, indent=1),
    "indented objects": lambda: "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "arrays": lambda: "\n".join(json.dumps(RECORDS[n : n + 7000]) for n in range(0, len(RECORDS), 7000)),
}


@pytest.fixture
def read(db, tmp_path):
    """Reads the text through Spark's spelling, or with `detect` through read_files."""

    def run(contents, schema="", detect=False, **options):
        path = tmp_path / "t.json"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        if detect:
            listed = "".join(f", {name} => '{value}'" for name, value in options.items())
            return db.sql(f"SELECT * FROM read_files('{path}'{listed})")
        listed = "".join(f", {name} '{value}'" for name, value in options.items())
        db.sql(f"CREATE OR REPLACE TEMP VIEW t {schema and f'({schema})'} USING json OPTIONS (path '{path}'{listed})")
        return db.sql("SELECT * FROM t")

    return run


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_layouts_across_many_blocks(db, read, layout, compress):
    db.sql("SET hitherto.morselRows = 64")
    assert read(compress(LAYOUTS[layout]().encode()), detect=True).to_arrow().to_pylist() == RECORDS


def test_inferred_types(read):
    result = read(
        '{"n":1,"mixed":1.50,"empty":{},"none":null,"list":[],"o":{"y":1},"big":9007199254740993}\n'
        '{"n":2.5,"mixed":{"x": 1},"o":{"x":[true]}}'
    )
    assert result.dtypes == [
        ("big", "bigint"),
        ("list", "array<string>"),
        ("mixed", "string"),
        ("n", "double"),
        ("none", "string"),
        ("o", "struct<x:array<boolean>,y:bigint>"),
    ]
    assert [row[:4] for row in result.fetchall()] == [(2**53 + 1, [], "1.50", 1.0), (None, None, '{"x": 1}', 2.5)]


def test_a_key_in_the_last_record_is_a_column(read):
    rows = read('{"a":1}\n' * 400_000 + '{"a":"","z":2}', detect=True).fetchall()
    assert (rows[0], rows[-1]) == (("1", None), ("", 2))


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ('{"a":1}\n\n{"é":1 "a":2}', {}, "line 3, column 8, the text is not valid JSON"),
        ('\ufeff{"a":"x"}', {"schema": "a INT"}, 'line 1, column 6, "x" does not fit the type INT'),
        ('{"a":[1,\n 2.5]}', {"schema": "a ARRAY<INT>", "multiLine": True}, "line 2, column 2, 2.5 does not fit"),
        ('{"a":1}\r\n3', {}, "line 2, column 1, a record is not an object"),
        ('{"a":1} {"a":2}', {}, "line 1, column 9, there is text after"),
        ('{"a":1}\n{"a":2}', {"multiLine": True}, "line 2, column 1, there is text after"),
        ('{\n"a":1}', {}, "multiLine"),
        ('[{"a":1},\n{"a":2}', {"multiLine": True}, "line 2, column 8"),
        (',{"a":1}]', {"multiLine": True}, "line 1, column 1"),
        (b'{"a":"\xff"}', {}, "line 1, column 7, the text is not UTF-8"),
        ("[" * 5000, {"singleVariantColumn": "v"}, "nested too deeply"),
        ('{"a":' * 200 + "1" + "}" * 200, {}, "LIMIT_EXCEEDED"),
        ("\n".join(f'{{"k{n}":1}}' for n in range(30_000)), {}, "LIMIT_EXCEEDED"),
        ('{"a":1,"A":2}', {}, "COLUMN_ALREADY_EXISTS"),
        ("\n", {}, "UNABLE_TO_INFER_SCHEMA"),
        ("{}", {"schema": "m MAP<INT, INT>"}, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE"),
        ("{}", {"schema": "a INT", "singleVariantColumn": "v"}, "INVALID_SINGLE_VARIANT_COLUMN"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors(read, contents, options, message):
    with pytest.raises(hitherto.Error, match=message):
        read(contents, **options).fetchall()


@pytest.mark.parametrize("ending", ["", ",", ",]", "]]"])
def test_a_long_array_must_end_properly(db, read, ending):
    db.sql("SET hitherto.morselRows = 64")
    with pytest.raises(hitherto.Error, match="FAILED_READ_FILE"):
        read(json.dumps(RECORDS[:2000])[:-1] + ending, detect=True).fetchall()


def test_modes(read):
    contents = '{"a":1,"b":"x"}\n{"a":"q","b":"y"}\n{"b":"k","a":\n[{"a":2},5]\n[{"a":3}] x'
    schema = "a INT, b STRING, _corrupt_record STRING"
    assert read(contents, schema, mode="PERMISSIVE").fetchall() == [
        (1, "x", None),
        (None, "y", '{"a":"q","b":"y"}'),
        (None, None, '{"b":"k","a":'),
        (None, None, '[{"a":2},5]'),
        (3, None, None),
    ]
    assert read(contents, schema, mode="DROPMALFORMED").fetchall() == [(1, "x", None), (3, None, None)]
    assert read('{"a":1}\n{"z":', mode="PERMISSIVE").fetchall() == [(None, 1), ('{"z":', None)]


def test_single_variant_column(db, read):
    assert read('[1,2]\n3\n\nnull\n{"a":1.50}', singleVariantColumn="v").dtypes == [("v", "variant")]
    assert db.sql("SELECT to_json(v) FROM t").fetchall() == [("[1,2]",), ("3",), ("null",), ('{"a":1.5}',)]
    assert db.sql("SELECT count(*) FROM t").fetchall() == [(4,)]


def test_encoding_and_formats(read):
    contents = '{"d":"31/01/2024","s":"é"}'.encode("utf-16")
    rows = read(contents, "d DATE, s STRING", encoding="UTF-16", dateFormat="dd/MM/yyyy").fetchall()
    assert [(str(day), text) for day, text in rows] == [("2024-01-31", "é")]


def test_keys_that_change_their_order_and_spelling(read):
    keys = ["k", "kk", "é", "k" * 7, "k" * 8, "k" * 29, "k" * 40, *(f"c{n}" for n in range(300))]
    chooser = random.Random(1)
    records = [{key: chooser.randrange(9) for key in chooser.sample(keys[:7], n % 8)} for n in range(2000)]
    records += [dict.fromkeys(keys, 1), dict.fromkeys(reversed(keys), 2)] * 2
    rows = read("\n".join(json.dumps(record, ensure_ascii=n % 3 == 0) for n, record in enumerate(records)))
    assert rows.to_arrow().to_pylist() == [dict.fromkeys(keys) | record for record in records]


@pytest.mark.parametrize("late", [1.5, 10**19, 1e3, "x", True, {"k": 1}, [2], None, -7])
@pytest.mark.parametrize("early", [1, 0.5, False, "", [], [1], {}, {"j": None}, None])
def test_a_late_value_widens_its_column_with_every_instruction_set(db, read, early, late):
    lines = "\n".join(json.dumps({"a": 1, "v": value}) for value in [early] * 3 + [late])
    outcomes = set()
    for name in ["baseline", "avx512"]:
        db.sql(f"SET hitherto.instructionSet = {name}")
        outcomes.add(repr(read(lines, detect=True).fetchall()))
    assert len(outcomes) == 1


def test_a_long_first_line_leaves_the_file_in_lines(read):
    lines = json.dumps({"a": "x" * 100_000}) + '\n{"a": "unclosed\n{"a": "y"}\n'
    assert [len(row[0]) for row in read(lines, detect=True, mode="DROPMALFORMED").fetchall()] == [100_000, 1]


@pytest.mark.parametrize("name", ["t.jsonl", "t.json.gz", "t.ndjson.zst"])
def test_copy_loses_nothing(db, tmp_path, name):
    rows = """SELECT id, repeat('é"\\n', id % 3) AS s, id / 7 AS d, timestamp_micros(id * 1000003 - 5) AS t,
                     array(id, NULL) AS l, map('k', named_struct('x', NULL::date)) AS m, unhex('00ff') AS b
              FROM range(70000)"""
    schema = "id BIGINT, s STRING, d DOUBLE, t TIMESTAMP, l ARRAY<BIGINT>, m MAP<STRING, STRUCT<x: DATE>>, b BINARY"
    db.sql(f"COPY ({rows}) TO '{tmp_path / name}'")
    back = f"SELECT * FROM read_files('{tmp_path / name}', schema => '{schema}')"
    assert pa.table(db.sql(back)).columns == pa.table(db.sql(rows)).columns


def test_copy_spells_lines_as_asked(db, tmp_path):
    path = tmp_path / "t.jsonl"
    rows = "SELECT NULL AS n, timestamp'2024-11-03 06:30:00.000001' AS t, parse_json('[1]') AS v"
    db.sql(f"COPY ({rows}) TO '{path}'")
    assert path.read_text() == '{"n":null,"t":"2024-11-03T06:30:00.000001Z","v":[1]}\n'
    db.sql(f"COPY ({rows}) TO '{path}' (ignoreNullFields true, timestampFormat 'yyyy')")
    assert path.read_text() == '{"t":"2024","v":[1]}\n'
    with pytest.raises(hitherto.Error, match="UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE"):
        db.sql(f"COPY (SELECT map(1, 2) AS m) TO '{path}'")


@pytest.mark.parametrize("mode", ["PERMISSIVE", "DROPMALFORMED"])
def test_members_read_the_same_with_and_without_an_index(db, read, mode):
    draw = random.Random(3)
    values = ["null", "true", "0", "-0", "-7", "1.5", "-0.0", "1e3", "0.1234567890123456789", "9223372036854775807"]
    values += ["9223372036854775808", '""', '"n"', '"é"', r'"a\"\u00e9"', '"2024-01-31"', "[]", "[1, 2]", '{"i":1}']
    keys = ["i", "d", "s", "b", "day", "a", "o", "v", "other", "", "_corrupt_record"]

    def record():
        space = draw.choice(["", " "])
        members = (f'"{key}"{space}:{space}{draw.choice(values)}' for key in draw.choices(keys, k=draw.randrange(5)))
        return "{" + space + f"{space},{space}".join(members) + space + "}"

    lines = "\n".join(record() for _ in range(10_000))
    schema = "i BIGINT, d DOUBLE, s STRING, b BOOLEAN, day DATE, a ARRAY<INT>, o STRUCT<i INT>, v VARIANT"
    indexed = repr(read(lines, f"{schema}, _corrupt_record STRING", mode=mode).fetchall())
    db.sql("SET hitherto.instructionSet = baseline")
    assert repr(db.sql("SELECT * FROM t").fetchall()) == indexed
