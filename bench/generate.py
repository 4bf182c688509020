"""Writes the workloads' tables as Parquet, with PyArrow's defaults. The same table always has the same rows."""

import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from common import write_once
from numpy.typing import NDArray
from workloads import Documents, Order, Table

OPENING_BELL = 1_782_739_800_000_000
TRADING_DAY = 23_400_000_000
KEY_COUNTS = {"symbols": 5_000, "dimension": 150, "series": 10_000, "integers": 2_000_000, "uuids": 1_000_000}
RESET_SHARE = 0.002
MOST_PLACES_OUT = 200

Numbers = NDArray[Any]


def key_values(kind: str, scale: float) -> pa.Array:
    random = np.random.default_rng(1)
    count = KEY_COUNTS[kind]
    if kind == "integers":
        return pa.array(random.integers(0, 1 << 62, int(count * scale)))
    if kind == "uuids":
        return pa.array([random.bytes(16).hex() for _ in range(int(count * scale))])
    if kind == "series":
        return pa.array(np.arange(count))
    symbols: dict[str, None] = {}
    while len(symbols) < count:
        letters = random.integers(ord("A"), ord("Z") + 1, random.integers(2, 6))
        symbols["".join(map(chr, letters))] = None
    return pa.array(list(symbols))


def pick_keys(random: np.random.Generator, kind: str, count: int, rows: int) -> Numbers:
    if kind != "symbols":
        return random.integers(0, count, rows)
    zipf = 1 / np.arange(1, count + 1)
    return random.choice(count, rows, p=zipf / zipf.sum())


def counter_values(random: np.random.Generator, keys: Numbers) -> Numbers:
    by_series = np.argsort(keys, kind="stable")
    totals = np.cumsum(random.integers(1, 100, len(keys)))
    restarts = (random.random(len(keys)) < RESET_SHARE) | (np.diff(keys[by_series], prepend=-1) != 0)
    values = np.empty_like(totals)
    values[by_series] = totals - np.maximum.accumulate(np.where(restarts, totals, 0))
    return values


def row_order(random: np.random.Generator, order: Order, rows: int, key_ranks: Numbers) -> Numbers:
    if order is Order.KEY:
        return np.argsort(key_ranks, kind="stable")
    if order is Order.JITTER:
        return np.argsort(np.arange(rows) + random.integers(0, MOST_PLACES_OUT, rows), kind="stable")
    return random.permutation(rows)


def build(table: Table, scale: float) -> pa.Table:
    rows = table.scaled_rows(scale)
    random = np.random.default_rng(zlib.crc32(f"{table.value} {table.keys} {rows}".encode()))
    step = TRADING_DAY // rows
    times = OPENING_BELL + np.arange(rows) * step + random.integers(0, step, rows)  # no two are equal
    columns = {}
    keys: Numbers = np.zeros(0)
    key_ranks: Numbers = np.zeros(0)
    if table.keys != "none":
        known = key_values(table.keys, scale)
        keys = pick_keys(random, table.keys, len(known), rows)
        columns["k"] = known.take(keys)
        if table.order is Order.KEY:
            key_ranks = np.argsort(np.argsort(known.to_pylist())).astype(np.int16)[keys]
    columns["ts"] = pa.array(times, pa.timestamp("us"))
    if table.value == "c":
        columns["c"] = pa.array(counter_values(random, keys))
    elif table.value == "v":
        columns["v"] = pa.array(random.integers(1, 1_000, rows))
    else:
        columns["p"] = pa.array(random.integers(1_000, 50_000, rows) / 100)
    in_time_order = pa.table(columns)
    if table.order is Order.TIME:
        return in_time_order
    return in_time_order.take(row_order(random, table.order, rows, key_ranks))


def orders(documents: Documents, scale: float) -> Iterator[str]:
    random = Random(1)
    for number in range(documents.scaled_rows(scale)):
        items = [
            {
                "sku": f"sku-{random.randrange(100_000)}",
                "qty": random.randint(1, 9),
                "price": cents / 100,
                "gift": False,
            }
            for cents in random.choices(range(100, 50_000), k=random.choice(documents.items))
        ]
        tier = random.choice(["gold", "silver", "bronze"])
        customer = {"id": random.randrange(1_000_000), "name": f"customer {random.randrange(50_000)}", "tier": tier}
        order = {"order_id": f"A-{number}", "channel": "web", "customer": customer, "items": items, "note": None}
        yield json.dumps(order, separators=(",", ":"))


def write(table: Table | Documents, scale: float, path: Path) -> None:
    if isinstance(table, Table):
        pq.write_table(build(table, scale), path)
    elif table.suffix == "parquet":
        # Small enough row groups that every engine can use its threads.
        documents = pa.table({"doc": list(orders(table, scale))})
        pq.write_table(documents, path, row_group_size=documents.num_rows // 16 + 1)
    else:
        with path.open("w", encoding="utf-8") as lines:
            lines.writelines(f"{order}\n" for order in orders(table, scale))


def ensure_file(table: Table | Documents, scale: float, folder: Path) -> None:
    write_once(folder / table.file_name(scale), lambda unfinished: write(table, scale, unfinished))
