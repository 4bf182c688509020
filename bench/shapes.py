"""Awkward shapes of data, at three sizes, from each engine's own memory to a whole Arrow result.

The right side has the stated rows, and the left a quarter as many. Payloads follow from the key and the time, so ties
cannot make the engines differ. A peer that is far behind the other at the middle size sits out the largest.
"""

import argparse
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from common import best_time, spelt_briefly

import hitherto

FAR_BEHIND = 2
Answer = tuple[int, float]


@dataclass(frozen=True)
class Shape:
    """`n` is a row's key as a number, and `tick` its time."""

    name: str
    columns: str = "concat('S', n) k"
    keys: tuple[str, ...] = ("k",)
    number: str = "pmod(xxhash64(id, seed), 1000)"
    tick: str = "id * spacing"
    time: str = "CAST(timestamp_micros(tick) AS TIMESTAMP_NTZ)"
    operator: str = ">="
    in_order: bool = True
    tuple_operand: bool = False
    is_bulky: bool = False  # so that only a tenth of the largest size fits in memory
    sql: str = ""  # for what is no as-of join; it reads the right side
    frames: Callable[[pl.LazyFrame], pl.LazyFrame] | None = None


SHUFFLED: dict[str, Any] = {"tick": "pmod(xxhash64(id, seed, 1), 1000000000)", "in_order": False}
WIDE = ", ".join(["concat('S', n) k", *(f"n * {i} + 0.5D w{i}" for i in range(24)), "concat('note ', n, tick) note"])
SHAPES = [
    Shape("as-of"),
    Shape("as-of, shuffled", **SHUFFLED),
    Shape("as-of, forward", operator="<="),
    Shape("as-of, strict", operator=">"),
    Shape("as-of, NULL-heavy", "if(hash(id) % 3 = 0, NULL, concat('S', n)) k, if(n % 2 = 0, NULL, n) gaps"),
    Shape("as-of, wide", WIDE, is_bulky=True),
    Shape("as-of, long keys", "concat('https://example.com/devices/', md5(string(n)), '/readings') k", is_bulky=True),
    Shape("as-of, three keys", "concat('S', n % 100) k, int(n DIV 100) venue, n % 2 = 0 side", ("k", "venue", "side")),
    Shape("as-of, a key for every other row", "n k", number="pmod(xxhash64(id, seed), size DIV 2)"),
    Shape("as-of, decimals", "CAST(n AS DECIMAL(20, 2)) k", time="CAST(tick AS DECIMAL(18, 3))"),
    Shape("as-of, tuple operand", "concat('S', n) k, int(tick % 7) seq", tuple_operand=True),
    Shape("as-of, heavy ties", tick="id * spacing DIV 5000"),
    Shape("as-of, one hot key", number="if(hash(id) % 10 = 0, pmod(hash(id, seed), 1000), 0)", **SHUFFLED),
    Shape(
        "filter", WIDE, sql="SELECT * FROM r WHERE p < 50", frames=lambda r: r.filter(pl.col("p") < 50), is_bulky=True
    ),
    Shape("sort", sql="SELECT * FROM r ORDER BY k, ts", frames=lambda r: r.sort("k", "ts"), **SHUFFLED),
    Shape(
        "group by three keys",
        "concat('S', n % 100) k, int(n DIV 100) venue, tick % 97 slot",
        sql="SELECT k, venue, slot, sum(p) p FROM r GROUP BY k, venue, slot",
        frames=lambda r: r.group_by("k", "venue", "slot").agg(pl.col("p").sum()),
    ),
    Shape(
        "count distinct",
        sql="SELECT count(DISTINCT ts) p FROM r",
        frames=lambda r: r.select(p=pl.col("ts").n_unique()),
        **SHUFFLED,
    ),
    Shape(
        "lag, shuffled",
        sql="SELECT k, ts, lag(p) OVER (PARTITION BY k ORDER BY ts) p FROM r",
        frames=lambda r: r.select("k", "ts", pl.col("p").shift().over("k", order_by="ts")),
        **SHUFFLED,
    ),
    Shape(
        "latest row of each key",
        sql="SELECT k, ts, p FROM r QUALIFY row_number() OVER (PARTITION BY k ORDER BY ts DESC) = 1",
        frames=lambda r: r.group_by("k").agg(pl.col("ts").max(), pl.col("p").max_by("ts")),
        **SHUFFLED,
    ),
    Shape(
        "share of its key's total",
        sql="SELECT p / sum(p) OVER (PARTITION BY k) p FROM r",
        frames=lambda r: r.select(pl.col("p") / pl.col("p").sum().over("k")),
    ),
    Shape(
        "moving average of one series",
        sql="SELECT avg(p) OVER (ORDER BY ts ROWS 20 PRECEDING) p FROM r",
        frames=lambda r: r.select(pl.col("p").rolling_mean(21, min_samples=1)),
    ),
    Shape(
        "decimal arithmetic",
        "CAST(n AS DECIMAL(20, 4)) price, CAST(tick % 500 AS DECIMAL(9, 0)) size",
        sql="SELECT CAST(price * size + price AS DOUBLE) p FROM r",
        frames=lambda r: r.select(p=(pl.col("price") * pl.col("size") + pl.col("price")).cast(pl.Float64)),
    ),
]


def sizes(scale: float) -> list[int]:
    return [10_000, 1_000_000, int(100_000_000 * scale)]


def generate(shape: Shape, size: int, is_left: bool) -> pa.Table:
    rows, seed, spacing = (size // 4, 1, 4) if is_left else (size, 2, 1)
    base = f"SELECT id, {seed} seed, {spacing} spacing, {size} size FROM range({rows})"
    numbers = f"SELECT id, {shape.number} n, {shape.tick} tick FROM ({base})"
    payload = f"double(pmod(xxhash64(n, tick), 100)) {'v' if is_left else 'p'}"
    return hitherto.connect().sql(f"SELECT {shape.columns}, {shape.time} ts, {payload} FROM ({numbers})").to_arrow()


def join_sql(shape: Shape, right: pa.Table, is_ours: bool) -> str:
    payload = ", ".join(f"r.{name} AS r_{name}" for name in right.column_names if name not in (*shape.keys, "ts", "p"))
    left_time, right_time = (f"({side}.ts, {side}.seq)" if shape.tuple_operand else f"{side}.ts" for side in "lr")
    match = f"{left_time} {shape.operator} {right_time}"
    keys = " AND ".join(f"l.{key} = r.{key}" for key in shape.keys)
    join = (
        f"LEFT ASOF JOIN r MATCH_CONDITION ({match}) ON {keys}"
        if is_ours
        else f"ASOF LEFT JOIN r ON {keys} AND {match}"
    )
    return f"SELECT l.*, r.p{', ' + payload if payload else ''} FROM l {join}"


def polars_query(shape: Shape, left: pl.DataFrame, right: pl.DataFrame) -> pa.Table:
    if shape.frames:
        return shape.frames(right.lazy()).collect().to_arrow(compat_level=pl.CompatLevel.newest())
    if not shape.in_order:
        left, right = left.sort("ts"), right.sort("ts")
    joined = left.join_asof(
        right,
        on="ts",
        by=shape.keys,
        strategy="forward" if "<" in shape.operator else "backward",
        allow_exact_matches="=" in shape.operator,
        check_sortedness=False,
    )
    return joined.to_arrow(compat_level=pl.CompatLevel.newest())


def prepare(engine: str, shape: Shape, frames: dict[str, pa.Table]) -> Callable[[], pa.Table]:
    if engine == "polars":
        return partial(polars_query, shape, pl.DataFrame(frames["l"]).rechunk(), pl.DataFrame(frames["r"]).rechunk())
    is_ours = engine == "hitherto"
    db: Any = hitherto.connect(conf={"hitherto.asof.keepIndexes": False}) if is_ours else duckdb.connect()
    for name, frame in frames.items():
        db.register("frame", frame)
        db.sql(f"CREATE TABLE {name} AS SELECT * FROM frame")
    sql = shape.sql or join_sql(shape, frames["r"], is_ours)
    return (lambda: db.sql(sql).to_arrow()) if is_ours else (lambda: db.sql(sql).to_arrow_table())


def answer_of(result: pa.Table) -> Answer:
    return result.num_rows, pc.sum(result["p"]).as_py() or 0


def check_answer(label: str, answer: Answer, expected: Answer) -> None:
    if answer[0] != expected[0] or not math.isclose(answer[1], expected[1], rel_tol=1e-9):
        sys.exit(f"{label} gives {answer}, not {expected}")


def compare(shape: Shape, size: int, peers: list[str], runs: int) -> tuple[float, dict[str, float]]:
    """One engine holds the tables at a time."""
    frames = {"l": generate(shape, 4 if shape.sql else size, True), "r": generate(shape, size, False)}
    ours, expected = best_time(prepare("hitherto", shape, frames), runs, answer_of)
    theirs = {}
    for peer in peers:
        theirs[peer], answer = best_time(prepare(peer, shape, frames), runs, answer_of)
        check_answer(f"{shape.name}: {peer}", answer, expected)
    return ours, theirs


def cells(shape: Shape, options: argparse.Namespace) -> Iterator[str]:
    small, middle, large = sizes(options.scale)
    peers = ["duckdb"] if shape.tuple_operand else ["duckdb", "polars"]
    for size in (small, middle, large // 10 if shape.is_bulky else large):
        ours, theirs = compare(shape, size, peers, options.runs)
        fastest = min(theirs, key=lambda peer: theirs[peer])
        if size == middle:
            peers = [peer for peer in peers if theirs[peer] < FAR_BEHIND * theirs[fastest]]
        yield f"{spelt_briefly(ours)}, {theirs[fastest] / ours:.1f}x {fastest}"


def run(options: argparse.Namespace) -> None:
    print("\n| Shape | " + " | ".join(f"{size:,} rows" for size in sizes(options.scale)) + " |\n|---|---|---|---|")
    for shape in SHAPES:
        name = shape.name + (" (a tenth of the largest)" if shape.is_bulky else "")
        print(f"| {name} | " + " | ".join(cells(shape, options)) + " |", flush=True)
