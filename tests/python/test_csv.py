"""CSV files: as people save them, with Spark's options, malformed, and cut into many morsels."""

import csv
import gzip
import io
import random
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

import hitherto

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
Rows = list[tuple[Any, ...]]

CLEAN = "symbol,day,price,size\nIBM,2024-01-15,1815.25,100\nSAP,2024-02-03,-3.5,\nBP,2024-12-28,0.5,2500\n"
CLEAN_TYPES = [("symbol", "string"), ("day", "date"), ("price", "double"), ("size", "bigint")]
CLEAN_ROWS = [
    ("IBM", date(2024, 1, 15), 1815.25, 100),
    ("SAP", date(2024, 2, 3), -3.5, None),
    ("BP", date(2024, 12, 28), 0.5, 2500),
]


class Files:
    """Writes a file, and reads it back in one of the two ways."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.db = hitherto.connect(conf={"spark.sql.session.timeZone": "UTC"})

    def write(self, contents: str | bytes, name: str = "file.csv") -> Path:
        path = self.folder / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def detect(self, contents: str | bytes, options: str = "", select: str = "*") -> hitherto.Result:
        separator = ", " if options else ""
        return self.db.sql(f"SELECT {select} FROM read_files('{self.write(contents)}'{separator}{options})")

    def as_spark(self, contents: str | bytes, options: str = "", columns: str = "") -> hitherto.Result:
        separator = ", " if options else ""
        path = self.write(contents)
        self.db.sql(f"CREATE OR REPLACE TEMP VIEW v {columns} USING csv OPTIONS (path '{path}'{separator}{options})")
        return self.db.sql("SELECT * FROM v")


@pytest.fixture
def files(tmp_path: Path) -> Files:
    return Files(tmp_path)


def with_days(first: str, second: str, third: str) -> str:
    return CLEAN.replace("2024-01-15", first).replace("2024-02-03", second).replace("2024-12-28", third)


def quote_all(text: str) -> str:
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(csv.reader(io.StringIO(text)))
    return out.getvalue()


SAVED_FORMS: dict[str, str | bytes] = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "empty rows": CLEAN.replace("100\n", "100\n,,,\n") + ",,,\n",
    "all quoted": quote_all(CLEAN),
    "title": "Trades, by day\nMade on,2024-12-31\n\n" + CLEAN,
    "padded title": "Trades,,,\n,,,\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "NA": CLEAN.replace("-3.5,", "-3.5,NA"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1815.25", '"1815,25"').replace("-3.5", '"-3,5"').replace("0.5", '"0,5"'),
    "thousands": CLEAN.replace("1815.25", '"1,815.25"').replace("2500", '"2,500"'),
    "European thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1815", "1.815").replace("2500", "2.500"),
    "brackets for minus": CLEAN.replace("-3.5", "(3.5)"),
    "day first": with_days("15/01/2024", "03/02/2024", "28/12/2024"),
    "month first": with_days("1/15/24", "2/3/24", "12/28/24"),
    "dotted dates": with_days("15.01.2024", "03.02.2024", "28.12.2024"),
    "month names": with_days("15-Jan-2024", '"February 3, 2024"', "28 Dec 2024"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_form_reads_as_the_clean_file(files: Files, form: str) -> None:
    result = files.detect(SAVED_FORMS[form])
    assert (result.dtypes, result.fetchall()) == (CLEAN_TYPES, CLEAN_ROWS)


@pytest.mark.parametrize("title", ["", "Trades\n", "Trades,,,\n,,,\n", "# saved by hand, on Friday\n"])
def test_no_header(files: Files, title: str) -> None:
    result = files.detect(title + CLEAN.split("\n", 1)[1])
    assert [name for name, _ in result.dtypes] == ["_c0", "_c1", "_c2", "_c3"]
    assert result.fetchall() == CLEAN_ROWS


@pytest.mark.parametrize(
    ("cells", "type_name", "values"),
    [
        (["007", "12"], "string", ["007", "12"]),
        (["1", "2.5"], "double", [1.0, 2.5]),
        (["1", "2", "x"], "string", ["1", "2", "x"]),
        (["1", "12345678901234567890"], "decimal(38,0)", [Decimal(1), Decimal(12345678901234567890)]),
        (["-9223372036854775808", "9223372036854775807"], "bigint", [-(2**63), 2**63 - 1]),
        (["0.30000000000000004", "1e-3", "-Inf"], "double", [0.30000000000000004, 0.001, float("-inf")]),
        (["TRUE", "false"], "boolean", [True, False]),
        (["09:30:00", "4:05 PM"], "time(6)", [time(9, 30), time(16, 5)]),
        (["1.2.3", "10.0.0.1"], "string", ["1.2.3", "10.0.0.1"]),
        (["NA", "US"], "string", ["NA", "US"]),
        ([" a ", '"b ""c""\nd"'], "string", [" a ", 'b "c"\nd']),
        (['"say \\"hi\\" now"', "x"], "string", ['say "hi" now', "x"]),
        (['5" nail', "x"], "string", ['5" nail', "x"]),
    ],
)
def test_column_types(files: Files, cells: list[str], type_name: str, values: list[Any]) -> None:
    result = files.detect("id,v\n" + "".join(f"{i},{cell}\n" for i, cell in enumerate(cells)), select="v")
    assert (result.dtypes, result.fetchall()) == ([("v", type_name)], [(value,) for value in values])


def test_timestamps(files: Files) -> None:
    cells = ["2024-01-15T09:30:00+01:00", "2024-01-15 08:30:00.123456789", "1/15/2024 8:30 PM", "2024-01-15"]
    result = files.detect("t\n" + "\n".join(cells), select="string(t), typeof(t)")
    texts = ["2024-01-15 08:30:00", "2024-01-15 08:30:00.123456789", "2024-01-15 20:30:00", "2024-01-15 00:00:00"]
    assert result.fetchall() == [(text, "timestamp_ltz(9)") for text in texts]


def test_na_in_text_follows_the_numbers(files: Files) -> None:
    result = files.detect('name,country,n\nNA,NA,NA\n"NA",US,1\nAnn,DE,2\n')
    assert result.fetchall() == [(None, "NA", None), ("NA", "US", 1), ("Ann", "DE", 2)]


def test_one_column(files: Files) -> None:
    assert files.detect("price\n1,5\n2,25\n").fetchall() == [(1.5,), (2.25,)]
    assert files.detect("name\nAnn\nBo\nSmith, Jo\n").fetchall() == [("Ann",), ("Bo",), ("Smith, Jo",)]


@pytest.mark.parametrize(
    ("contents", "message", "option", "rows"),
    [
        ("d\n01/02/2024\n", "line 2, column 1.*`dateFormat`", "dateFormat => 'd/M/y'", [(date(2024, 2, 1),)]),
        ("a;b\nx;1.234\n", "line 2, column 2.*`decimal`", "decimal => ','", [("x", 1234)]),
        (b"a,b\n1,\xe9\n", "line 2, column 2.*`encoding`", "encoding => 'windows-1252'", [(1, "é")]),
        ("a,b\n1,é\n".encode("utf-16"), "`encoding`", "encoding => 'UTF-16'", [(1, "é")]),
        ("a,b\n1,2\n3\n4,5\n", "line 3 ends at column 1", "mode => 'PERMISSIVE'", [(1, 2), (3, None), (4, 5)]),
        ("a,b\n1\n3,4\n5,6\n", "line 2 ends at column 1", "mode => 'DROPMALFORMED'", [(3, 4), (5, 6)]),
        ("a,b\n1,2\n3,4\nTotal,6\n", "line 4, column 1.*'Total'", "mode => 'DROPMALFORMED'", [(1, 2), (3, 4)]),
        ("a,b\n1,#REF!\n3,4\n", "line 2, column 2", "mode => 'PERMISSIVE'", [(1, None), (3, 4)]),
        ("x,y\na,b\n1,2\n3,4\n5,6\n", "line 2.*`skipRows`", "skipRows => 1", [(1, 2), (3, 4), (5, 6)]),
        ('a,b\n1,"x\n2,y\n', "quote on line 2", "quote => ''", [(1, '"x'), (2, "y")]),
    ],
)
def test_message_names_the_option_that_settles_it(
    files: Files, contents: str | bytes, message: str, option: str, rows: Rows
) -> None:
    with pytest.raises(hitherto.Error, match=f"file.csv.*{message}") as raised:
        files.detect(contents).fetchall()
    assert raised.value.error_class == "FAILED_READ_FILE.NO_HINT"
    assert files.detect(contents, option).fetchall() == rows


LONG_ROWS = 450_000  # more than detection samples


@pytest.mark.parametrize(("late", "type_name"), [("1.5", "double"), ("007", "string")])
def test_late_misfit_is_an_error_until_every_row_is_sampled(files: Files, late: str, type_name: str) -> None:
    contents = "id,n\n" + "12345,6789\n" * LONG_ROWS + f"1,{late}\n"
    with pytest.raises(hitherto.Error, match=f"line {LONG_ROWS + 2}, column 2.*`samplingRatio`"):
        files.detect(contents, select="max(n)").fetchall()
    assert files.detect(contents, "samplingRatio => 1").dtypes[1] == ("n", type_name)


def test_late_values_settle_open_columns(files: Files) -> None:
    contents = "d,n\n" + "01/02/2024,\n" * LONG_ROWS + "13/02/2024,5\n"
    assert files.detect(contents, select="min(d), max(n)").fetchall() == [(date(2024, 2, 1), 5)]


def test_schema_is_matched_by_name_or_else_by_position(files: Files) -> None:
    by_name = files.detect(CLEAN, "schema => 'size INT, symbol STRING'")
    assert by_name.fetchall() == [(100, "IBM"), (None, "SAP"), (2500, "BP")]
    by_position = files.detect("007;1,50\n008;2,25\n", "schema => 'a INT, b DECIMAL(4,2)'")
    assert by_position.fetchall() == [(7, Decimal("1.50")), (8, Decimal("2.25"))]


def test_schema_that_half_matches_is_refused(files: Files) -> None:
    with pytest.raises(hitherto.Error, match="`b` in another place"):
        files.detect("b,c\n1,2\n", "schema => 'a INT, b INT'")


def test_files_are_matched_by_column_name(files: Files) -> None:
    files.write("a,b\n1,x\n", "1.csv")
    files.write("", "2.csv")
    files.write(gzip.compress(b"Title\n\nc;a\n2024-01-15;2\n"), "3.csv.gz")
    result = files.db.sql(f"SELECT * FROM '{files.folder}'")
    assert result.fetchall() == [(1, "x", None), (2, None, date(2024, 1, 15))]


def test_empty_and_cut_files(files: Files) -> None:
    with pytest.raises(hitherto.Error, match="UNABLE_TO_INFER_SCHEMA"):
        files.detect("\n")
    assert files.detect("a,b\n").fetchall() == []
    with pytest.raises(hitherto.Error, match="ends early"):
        files.detect(gzip.compress(CLEAN.encode())[:-12]).fetchall()


# The expected values in the next four tests are Spark's.
def test_spark_defaults(files: Files) -> None:
    path = files.write('a,"b""c",d\n"x\\"y","a\\\\b",\nab"c,"a"b,""\n')
    result = files.db.sql(f"SELECT * FROM csv.`{path}`")
    assert result.dtypes == [("_c0", "string"), ("_c1", "string"), ("_c2", "string")]
    assert result.fetchall() == [("a", '"b""c"', "d"), ('x"y', "a\\b", None), ('ab"c', '"a"b', None)]


def test_spark_header_and_inference(files: Files) -> None:
    result = files.as_spark(
        "a,,A,b,c\n1,1,2020-01-02,true,007\n1.5,2147483648,2020-01-02 03:04:05,1,\n", "header true, inferSchema true"
    )
    assert result.dtypes == [("a0", "double"), ("_c1", "bigint"), ("A2", "timestamp"), ("b", "string"), ("c", "int")]


@pytest.mark.parametrize(
    ("contents", "options", "rows"),
    [
        ("a||b|c\n", "sep '||'", [("a", "b|c")]),
        ("#x\na,#b\n #c,d\n", "comment '#'", [("a", "#b"), (" #c", "d")]),
        ('NA,,"","NA"\n', "nullValue 'NA'", [(None, None, "", None)]),
        ('"",\n', "emptyValue 'E', nullValue 'N'", [("E", None)]),
        (' a , "b" \n', "ignoreLeadingWhiteSpace true, ignoreTrailingWhiteSpace true", [("a", "b")]),
        ('a,"b\nc",d\n', "multiLine true", [("a", "b\nc", "d")]),
        ('a,"b\nc",d\n', "mode 'PERMISSIVE'", [("a", "b"), ('c"', "d")]),
        ("'a,b','c''d'\n", 'quote "\'", escape "\'"', [("a,b", "c'd")]),
    ],
)
def test_spark_options(files: Files, contents: str, options: str, rows: Rows) -> None:
    assert files.as_spark(contents, options).fetchall() == rows


def test_spark_modes(files: Files) -> None:
    contents = "1,2,3\n1\nx,2\n1,2\n"
    kept = files.as_spark(contents, "mode 'PERMISSIVE'", "(a INT, b INT, _corrupt_record STRING)")
    assert kept.fetchall() == [(1, 2, "1,2,3"), (1, None, "1"), (None, 2, "x,2"), (1, 2, None)]
    assert files.as_spark(contents, "mode 'DROPMALFORMED'", "(a INT, b INT)").fetchall() == [(1, 2)]


def test_given_types(files: Files) -> None:
    result = files.as_spark(
        "-999,1.005,02.01.2020 03:04\n5,-2,03.01.2020 00:00\n",
        "nullValue '-999', timestampNTZFormat 'dd.MM.yyyy HH:mm'",
        "(a INT, b DECIMAL(4,2), c TIMESTAMP_NTZ)",
    )
    assert result.fetchall() == [(None, Decimal("1.01"), datetime(2020, 1, 2, 3, 4)), (5, -2, datetime(2020, 1, 3))]
    with pytest.raises(hitherto.Error, match=r"line 2, column 1 \(`a`\), '2147483648' does not fit the type INT"):
        files.as_spark("1\n2147483648\n", columns="(a INT)").fetchall()


@pytest.mark.parametrize("seed", range(24))
def test_random_quoting_across_morsels(tmp_path: Path, seed: int) -> None:
    rng = random.Random(seed)
    pieces = ["a", "é", ",", '"', "\n", "\r\n", " ", "long enough to cross a stride"]

    def cell() -> str:
        return "x" + "".join(rng.choices(pieces, k=rng.randrange(6)))

    rows = [(i, cell(), rng.uniform(-1e3, 1e3) // 0.125 * 0.125, cell()) for i in range(rng.randrange(1, 1500))]
    out = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(out, quoting=quoting, lineterminator=rng.choice(["\n", "\r\n"])).writerows([tuple("abcd"), *rows])
    files = Files(tmp_path)
    files.db.sql(f"SET hitherto.morselRows = {rng.choice([1, 7, 300])}")
    files.db.sql(f"SET hitherto.batchRows = {rng.choice([1, 5, 4096])}")
    files.db.sql(f"SET hitherto.threads = {rng.choice([1, 4])}")
    files.db.sql(f"SET hitherto.instructionSet = {rng.choice(['baseline', 'avx2', 'avx512'])}")
    contents = out.getvalue().encode()
    assert files.detect(gzip.compress(contents) if seed % 3 == 0 else contents).fetchall() == rows


@pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")
@pytest.mark.parametrize(
    ("name", "measure", "expected"),
    [
        ("ticks/ibm-20131007-trades.csv.gz", "count(_c1)", 24293),
        ("sensors/speed_6005.csv", "count(timestamp)", 2500),
        ("sensors/machine_temperature_system_failure.csv", "count(value + 1)", 22695),
        ("sensors/nyc-weather-2013.csv.gz", "count(*)", 26115),
        ("sensors/nyc-weather-2013.csv.gz", "typeof(max(wind_gust))", "double"),
    ],
)
def test_public_files(name: str, measure: str, expected: object) -> None:
    assert hitherto.connect().sql(f"SELECT {measure} FROM '{DATA / name}'").fetchall() == [(expected,)]


@pytest.mark.parametrize("filled_share", [0, 0.1, 0.9])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_mostly_empty_cells(tmp_path, filled_share, line_end):
    files, draw = Files(tmp_path), random.Random(5)
    full = ((n, n / 4, f"s{n}", date.fromordinal(730_000 + n)) for n in range(10_000))
    rows = [tuple(value if draw.random() < filled_share else None for value in row) for row in full]
    lines = [",".join("" if value is None else str(value) for value in row) for row in rows]
    path = files.write(line_end.join(lines) + line_end)
    schema = "i BIGINT, d DOUBLE, s STRING, day DATE"
    files.db.sql(f"CREATE TEMP VIEW t ({schema}) USING csv OPTIONS (path '{path}')")
    assert files.db.sql("SELECT * FROM t").fetchall() == rows
    detected = files.db.sql(f"SELECT * FROM read_files('{path}', schema => '{schema}', header => false, sep => ',')")
    assert detected.fetchall() == [row for row in rows if row != (None,) * 4]
    files.write(line_end.join([*lines[:5000], "x,,,", *lines[5000:]]))
    with pytest.raises(hitherto.Error, match="line 5001, column 1"):
        files.db.sql("SELECT * FROM t").fetchall()
