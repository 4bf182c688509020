"""The JSON scanner accepts what Python's json module does, on random documents and on damaged copies of them."""

import json
import random
import re
from typing import Any

import pyarrow as pa

import hitherto


def random_value(draw: random.Random, depth: int) -> Any:
    kind = draw.randrange(7 if depth < 4 else 5)
    if kind == 0:
        return draw.choice([None, True, False])
    if kind == 1:
        return draw.randrange(-(10 ** draw.randrange(1, 25)), 10**6)
    if kind == 2:
        return draw.choice([0.5, -12.25, 1e-9, 3e22])
    if kind < 5:
        return "".join(draw.choices('abcdefgh "\\\n\té𝄞', k=draw.randrange(40)))
    values = [random_value(draw, depth + 1) for _ in range(draw.randrange(5))]
    return values if kind == 5 else {f"key{i}{'x' * draw.randrange(20)}": value for i, value in enumerate(values)}


def random_document(draw: random.Random) -> str:
    value = [random_value(draw, 0) for _ in range(3)]
    return json.dumps(value, indent=draw.choice([None, 1]), ensure_ascii=draw.random() < 0.5)


def damage(draw: random.Random, document: str) -> str:
    at = draw.randrange(1, len(document))
    if draw.random() < 0.2:
        return document[:at]
    return document[:at] + draw.choice(["", *'{}[],:"\\-.e0 ']) + document[at + draw.randrange(2) :]


def query(documents: list[str], sql: str) -> list[Any]:
    db = hitherto.connect()
    db.register("documents", pa.table({"doc": documents}))
    return [row[0] for row in db.sql(sql).fetchall()]


def test_values_survive_variant() -> None:
    draw = random.Random(1)
    documents = [random_document(draw) for _ in range(2000)]
    printed = query(documents, "SELECT to_json(parse_json(doc)) FROM documents")
    assert [json.loads(text) for text in printed] == [json.loads(text) for text in documents]


def array_length(document: str) -> int | None:
    """Like Spark, this allows control characters in strings, and ignores what follows the first value."""
    try:
        return len(json.JSONDecoder(strict=False).raw_decode(document)[0])
    except json.JSONDecodeError:
        return None


def test_skipping_and_reading_find_the_same_damage() -> None:
    draw = random.Random(2)
    documents = [damage(draw, random_document(draw)) for _ in range(10000)]
    expected = [array_length(document) for document in documents]
    assert query(documents, "SELECT json_array_length(doc) FROM documents") == expected
    assert query(documents, "SELECT json_array_length(get_json_object(doc, '$')) FROM documents") == expected


def random_object(draw: random.Random, depth: int) -> str:
    """Keys come from a small set, so they sometimes repeat, in either spelling."""
    keys = draw.choices(["a", "\\u0061", "b", "ab", "thirteen_long", "fourteen_long_", *"cdefgh"], k=draw.randrange(5))
    members = []
    for key in keys:
        value = random_object(draw, depth + 1) if depth < 2 and draw.random() < 0.4 else None
        members.append(f'"{key}"{draw.choice(["", "", " "])}:{value or json.dumps(random_value(draw, 3))}')
    return "{" + ",".join(members) + "}"


def test_paths_read_from_text_match_paths_read_from_variants() -> None:
    draw = random.Random(3)
    documents = [random_object(draw, 0) for _ in range(5000)]
    documents += [damage(draw, document) for document in documents]
    db = hitherto.connect()
    db.register("documents", pa.table({"doc": documents}))
    paths = ["a", "b", "ab", "a.b", "b[1]", "thirteen_long", "fourteen_long_"]
    types = ["int", "bigint", "double", "string", "boolean", "array<string>"]
    items = [f"try_variant_get(try_parse_json(doc), '$.{path}', '{name}')" for path in paths for name in types]
    sql = f"SELECT {', '.join(items)} FROM documents"
    from_text = db.sql(sql).fetchall()
    db.sql("SET hitherto.optimizer.disabledRules = read_json_paths")
    assert from_text == db.sql(sql).fetchall()
    assert sum(row[0] is not None for row in from_text) > 20


def test_a_thousand_levels_are_the_most() -> None:
    documents = ['{"a":[' * 500 + extra + "]}" * 500 for extra in ["", "[]"]] + ["[" * 5_000_000]
    for sql in [
        "SELECT try_parse_json(doc) IS NOT NULL FROM documents",
        "SELECT try_variant_get(try_parse_json(doc), '$.a', 'string') IS NOT NULL FROM documents",
        "SELECT get_json_object(doc, '$.a') IS NOT NULL FROM documents",
        "SELECT a IS NOT NULL FROM documents LEFT JOIN LATERAL JSON_TABLE(doc, '$' COLUMNS (a STRING))",
    ]:
        assert query(documents, sql) == [True, False, False]


def test_json_table_gives_long_arrays_in_order() -> None:
    lengths = [3, 5000, 0, 2100, 2100, 1, 9000, 2]
    documents = [json.dumps(list(range(length))) for length in lengths]
    sql = "SELECT length(doc) * 10000 + n FROM documents, LATERAL JSON_TABLE(doc, '$[*]' COLUMNS (n INT PATH '$'))"
    assert query(documents, sql) == [len(text) * 10000 + n for text in documents for n in json.loads(text)]


def test_doubles_of_a_few_characters() -> None:
    draw = random.Random(4)
    texts = ["".join(draw.choices("0123456789" * 3 + "....-/:x\x1e", k=draw.randrange(3, 10))) for _ in range(20000)]
    texts = [text for text in texts if text == text.strip("\x1e")]
    expected = [float(text) if re.fullmatch(r"-?(\d+\.?\d*|\.\d+)", text) else None for text in texts]
    assert query(texts, "SELECT try_cast(doc AS double) FROM documents") == expected
