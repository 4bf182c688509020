"""Awkward shapes of data, at a small and a medium size, from each engine's own memory to a whole Arrow result.

The right side has the stated rows, and the left a quarter as many. Payloads follow from the key and the time, so ties
cannot make the engines differ. `--scale 100` runs the larger size at 100 million rows.
"""

import argparse
import math
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

import hitherto

SIZES = [10_000, 1_000_000]
TIME_PER_CELL = 0.15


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
    Shape("as-of, wide", WIDE),
    Shape("as-of, long keys", "concat('https://example.com/devices/', md5(string(n)), '/readings') k"),
    Shape("as-of, three keys", "concat('S', n % 100) k, int(n DIV 100) venue, n % 2 = 0 side", ("k", "venue", "side")),
    Shape("as-of, a key for every other row", "n k", number="pmod(xxhash64(id, seed), size DIV 2)"),
    Shape("as-of, decimals", "CAST(n AS DECIMAL(20, 2)) k", time="CAST(tick AS DECIMAL(18, 3))"),
    Shape("as-of, tuple operand", "concat('S', n) k, int(tick % 7) seq", tuple_operand=True),
    Shape("as-of, heavy ties", tick="id * spacing DIV 5000"),
    Shape("as-of, one hot key", number="if(hash(id) % 10 = 0, pmod(hash(id, seed), 1000), 0)", **SHUFFLED),
    Shape("filter", WIDE, sql="SELECT * FROM r WHERE p < 50", frames=lambda r: r.filter(pl.col("p") < 50)),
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
        "decimal arithmetic",
        "CAST(n AS DECIMAL(20, 4)) price, CAST(tick % 500 AS DECIMAL(9, 0)) size",
        sql="SELECT CAST(price * size + price AS DOUBLE) p FROM r",
        frames=lambda r: r.select(p=(pl.col("price") * pl.col("size") + pl.col("price")).cast(pl.Float64)),
    ),
]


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


def contestants(shape: Shape, size: int) -> Iterator[tuple[str, Callable[[], pa.Table]]]:
    frames = {"l": generate(shape, size, True), "r": generate(shape, size, False)}
    ours, duck = hitherto.connect(conf={"hitherto.asof.keepIndexes": False}), duckdb.connect()
    for db in (ours, duck):
        for name, frame in frames.items():
            db.register("frame", frame)
            db.sql(f"CREATE TABLE {name} AS SELECT * FROM frame")
    our_sql, their_sql = (shape.sql or join_sql(shape, frames["r"], is_ours) for is_ours in (True, False))
    yield "hitherto", lambda: ours.sql(our_sql).to_arrow()
    yield "duckdb", lambda: duck.sql(their_sql).to_arrow_table()
    if not shape.tuple_operand:
        yield "polars", partial(polars_query, shape, pl.DataFrame(frames["l"]), pl.DataFrame(frames["r"]))


def best_time(work: Callable[[], pa.Table], runs: int) -> tuple[float, tuple[int, float]]:
    """Small inputs are repeated many times, to get past the clock's noise."""
    times: list[float] = []
    while len(times) <= runs or sum(times) < TIME_PER_CELL:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), (result.num_rows, pc.sum(result["p"]).as_py() or 0)


def compare(shape: Shape, size: int, runs: int) -> str:
    found = {engine: best_time(work, runs) for engine, work in contestants(shape, size)}
    ours, (rows, total) = found.pop("hitherto")
    for engine, (_, answer) in found.items():
        if answer[0] != rows or not math.isclose(answer[1], total, rel_tol=1e-9):
            sys.exit(f"{shape.name}: {engine} gives {answer}, not {rows}, {total}")
    peer = min(found, key=lambda engine: found[engine][0])
    return f"{ours * 1000:.2f} ms, {found[peer][0] / ours:.1f}x {peer}"


def run(options: argparse.Namespace) -> None:
    sizes = [SIZES[0], int(SIZES[1] * options.scale)]
    print("\n| Shape | " + " | ".join(f"{size:,} rows" for size in sizes) + " |\n|---|---|---|")
    for shape in SHAPES:
        print(
            f"| {shape.name} | " + " | ".join(compare(shape, size, options.runs) for size in sizes) + " |", flush=True
        )
