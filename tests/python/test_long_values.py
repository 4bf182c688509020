"""Long strings, lists and rows, which are taken a few at a time, and searches that must stay linear."""

import random
import re

import pyarrow as pa
import pytest

import hitherto

HEAVY_ROWS = """
CREATE TABLE t AS SELECT id, s, a, w, map_from_arrays(w, a) m FROM (
  SELECT id, if(id % 7 = 0, NULL, repeat(md5(string(id)) || ' ', 600)) s,
         transform(sequence(1, n), x -> if(x % 50 = 0, NULL, pmod(xxhash64(x, id), 999))) a,
         transform(sequence(1, n), x -> 'key ' || x) w
  FROM (SELECT id, if(id % 11 = 0, NULL, int(6000 + id)) n FROM range(300)))
"""


@pytest.fixture(scope="module")
def heavy():
    db = hitherto.connect()
    db.sql(HEAVY_ROWS)
    return db


@pytest.mark.parametrize(
    "call",
    [
        "upper(s)",
        "split(s, 'a')",
        "s LIKE '%_9f_a%'",
        "try_cast(s AS INT)",
        "array_max(a)",
        "struct(id, a, w).w",
        "struct(s, w, w)",
        "slice(w, 2, 5000)",
        "arrays_zip(a, w)",
        "map_values(m)",
        "m['key 77']",
        "array_sort(slice(a, 1, 99), (x, y) -> int(nvl(y, 0) - nvl(x, 0)))",
    ],
)
def test_heavy_rows_give_what_they_give_alone(heavy, call):
    together = heavy.sql(f"SELECT xxhash64({call}) FROM t").fetchall()
    for row in (0, 1, 7, 11, 150, 299):
        assert heavy.sql(f"SELECT xxhash64({call}) FROM t WHERE id = {row}").fetchall() == [together[row]]


def repetitive_text(rng, unit, most):
    letters = list((unit * most)[: rng.randint(1, most)])
    for _ in range(rng.randint(0, 2)):
        letters[rng.randrange(len(letters))] = rng.choice("abé")
    return "".join(letters)


def expected_position(text, part, start, occurrence):
    places = [at + 1 for at in range(len(text)) if text.startswith(part, at)]
    found = [at for at in places if at >= start] if start > 0 else [at for at in places if at <= len(text) + start + 1]
    if len(found) < occurrence:
        return 0
    return found[occurrence - 1 if start > 0 else -occurrence]


def test_overlapping_occurrences_are_counted_both_ways(db):
    rng = random.Random(1)
    cases = []
    for _ in range(3000):
        unit = rng.choice(["a", "ab", "aab", "abaab", "aé"])
        start = rng.choice([1, -1]) * rng.randint(1, 40)
        cases.append((repetitive_text(rng, unit, 400), repetitive_text(rng, unit, 70), start, rng.randint(1, 30)))
    db.register("cases", pa.table(list(zip(*cases, strict=True)), ["s", "part", "start", "n"]))
    found = db.sql("SELECT instr(s, part, int(start), int(n)) FROM cases").fetchall()
    assert found == [(expected_position(*case),) for case in cases]


def test_millions_of_overlapping_occurrences(db):
    calls = "instr(s, p, 1, 4000000), instr(s, p, -1, 4000000), instr(s, p || 'b', -1)"
    rows = db.sql(f"SELECT {calls} FROM (SELECT repeat('a', 5000000) s, repeat('a', 500000) p)").fetchall()
    assert rows == [(4_000_000, 500_002, 0)]


def test_like_agrees_with_a_regular_expression(db):
    rng = random.Random(2)
    texts = ["".join(rng.choices("abé", k=rng.randint(0, 8))) for _ in range(5000)]
    patterns = ["".join(rng.choices("abé__%%", k=rng.randint(0, 7))) for _ in texts]
    db.register("cases", pa.table({"s": texts, "pattern": patterns}))
    expressions = [pattern.replace("%", ".*").replace("_", ".") for pattern in patterns]
    expected = [(bool(re.fullmatch(*case)),) for case in zip(expressions, texts, strict=True)]
    assert db.sql("SELECT s LIKE pattern FROM cases").fetchall() == expected


def test_a_wide_unpivot_keeps_each_cell_with_its_label(db):
    columns = ", ".join(f"if((id + {i}) % 9 = 0, NULL, id * 1000 + {i}) c{i}" for i in range(300))
    names = ", ".join(f"c{i}" for i in range(300))
    rows = db.sql(f"FROM (SELECT id, {columns} FROM range(500)) UNPIVOT (cell FOR label IN ({names}))").fetchall()
    assert rows == [(row, f"c{i}", row * 1000 + i) for row in range(500) for i in range(300) if (row + i) % 9]
