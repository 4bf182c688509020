"""Input past a limit is refused with a class, and the connection goes on working."""

import re
from pathlib import Path

import pytest

import hitherto

MANY = 300_000


def nested(outer, inner, times):
    for _ in range(times):
        inner = outer.replace("@", inner)
    return inner


def chain_of_ctes(step, length):
    steps = ", ".join(f"c{i + 1} AS ({step.replace('@', f'c{i}')})" for i in range(length))
    return f"WITH c0 AS (SELECT 0 a), {steps} SELECT * FROM c{length}"


TOO_DEEP = {
    "subjects of CASE": "SELECT " + nested("CASE @ WHEN 1 THEN 2 WHEN 2 THEN 1 END", "1", 60),
    "subjects of CASE in subqueries": "SELECT " + nested("(SELECT CASE @ WHEN 1 THEN 2 WHEN 2 THEN 1 END)", "1", 60),
    "operands of LIKE ANY": "SELECT " + nested("string(@) LIKE ANY ('a', 'b')", "1", 60),
    "types that double": chain_of_ctes("SELECT struct(a x, a y) a FROM @", 60),
    "types that deepen": chain_of_ctes("SELECT array(a) a FROM @", 101),
    "parentheses": "SELECT " + "(" * MANY + "1" + ")" * MANY,
    "sums": "SELECT " + "+".join(["1"] * MANY),
    "sums of sums": "SELECT " + "(" * 400 + "1" + ("+1" * 900 + ")") * 400,
    "casts": "SELECT 1" + "::int" * MANY,
    "subscripts": "SELECT a" + "[0]" * MANY,
    "fields": "SELECT (named_struct('a', 1))" + ".a" * MANY,
    "signs": "SELECT " + "- " * MANY + "id FROM range(1)",
    "negations": "SELECT " + "NOT " * MANY + "true",
    "types": "SELECT CAST(NULL AS " + "ARRAY<" * MANY + "INT" + ">" * MANY + ")",
    "subqueries": "SELECT * FROM " + "(SELECT * FROM " * MANY + "range(1)" + ")" * MANY,
    "commas": "SELECT 1 FROM " + ", ".join(["range(1)"] * MANY),
    "joins in a recursive CTE": "WITH RECURSIVE r AS (SELECT 1 UNION ALL SELECT 1 FROM r"
    + " JOIN range(1)" * MANY
    + ") TABLE r",
    "lateral views": "SELECT 1 FROM range(1)" + " LATERAL VIEW explode(array(1)) t" * MANY,
    "differences": " EXCEPT ".join(["SELECT 1"] * MANY),
    "differences in a recursive CTE": "WITH RECURSIVE r AS (" + " EXCEPT ".join(["SELECT 1"] * MANY) + ") TABLE r",
}


@pytest.mark.parametrize("construct", TOO_DEEP)
def test_too_deep(construct):
    with pytest.raises(hitherto.Error) as raised:
        hitherto.connect().sql(TOO_DEEP[construct])
    assert raised.value.error_class == "LIMIT_EXCEEDED"


def test_the_deepest_sum_runs():
    assert hitherto.connect().sql("SELECT " + "+".join(["id"] * 990) + " FROM range(1, 2)").fetchall() == [(990,)]


@pytest.mark.parametrize(
    ("sql", "answer"),
    [
        (chain_of_ctes("SELECT a + 1 a FROM @", 800), 800),
        (chain_of_ctes("SELECT x.a + 1 a FROM @ x JOIN @ y USING (a)", 60), 60),
        ("SELECT " + nested("datediff(day, date_add(day, @))", "7", 40) + " FROM (SELECT DATE '2020-01-01' day)", 7),
    ],
    ids=["a long chain of CTEs", "CTEs that each read the last twice", "calls that may start with a unit"],
)
def test_what_could_multiply_does_not(sql, answer):
    assert hitherto.connect(memory_limit="256MB").sql(sql).fetchall() == [(answer,)]


def test_parameters_keep_their_places():
    db = hitherto.connect()
    rolled = db.sql("SELECT id, count(*) * ? FROM range(1) GROUP BY ROLLUP (id), ? ORDER BY id", args=[2, "x"])
    assert rolled.fetchall() == [(None, 2), (0, 2)]
    days = db.sql("SELECT datediff(day, ?), ? FROM (SELECT DATE '2020-01-09' day)", args=["2020-01-01", 5])
    assert days.fetchall() == [(8, 5)]


def test_running_out_of_memory_on_many_threads_names_the_limit():
    db = hitherto.connect(memory_limit="16MB", threads=4)
    with pytest.raises(hitherto.Error, match="limit of 16777216 bytes") as raised:
        db.sql("SELECT id FROM range(50000000) ORDER BY xxhash64(id)").fetchall()
    assert raised.value.error_class == "OUT_OF_MEMORY"
    assert db.sql("SELECT 1").fetchall() == [(1,)]


def test_the_manual_agrees_with_the_header():
    root = Path(__file__).resolve().parents[2]
    defined = {}
    for name, formula in re.findall(r"^ +(\w+) = ([^,]+),", (root / "src/base/limits.h").read_text(), re.MULTILINE):
        defined[name] = eval(formula, {}, defined)
    units = {"": 1, "bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
    rows = re.findall(r"\| ([\d,]+) ?(\w*) \| `(\w+)` \|", (root / "docs/limits.md").read_text())
    listed = {name: int(number.replace(",", "")) * units[unit] for number, unit, name in rows}
    assert listed == {name: value for name, value in defined.items() if name.startswith("MAX_")}
