"""Reading and writing files: large, wide, mostly NULL, and thousands of small ones. The answers must agree.

A read aggregates every column, and each engine infers the types of text, though Polars is told how times are spelt.
A write starts from a table in the engine's own memory, uses Snappy for Parquet, and ends when the engine returns:
only Hitherto has synced by then.
"""

import argparse
import math
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import generate
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from common import quoted, write_once
from engines import Answer, Spellings
from workloads import MILLION, WORKLOADS, Order, Table

import hitherto

ENGINES = ["hitherto", "duckdb", "polars"]
POLARS_ENGINES = ["in-memory", "streaming"]
JOIN = WORKLOADS["ticks"]
DOCUMENTS = WORKLOADS["json-lines"]
CHECKSUMS = {
    "ticks": "SELECT count(ts), sum(length(k)) + sum(p) FROM {}",
    "orders": "SELECT count(placed) + count(due), sum(id) + sum(customer) + sum(quantity) + sum(price) + sum(score) + "
    "sum(length(city)) + sum(length(note)) + sum(CAST(paid AS INT)) FROM {}",
}
TIMES = {"ticks": ["ts"], "orders": ["placed", "due"]}
FORMATS = {"parquet": "Parquet", "csv": "CSV", "jsonl": "JSON Lines"}
SMALL_FILE_ROWS = 1_000
FILES_PER_PARTITION = 10
LONGEST_REPEATED_SECONDS = 4
ISO_TIME = "%Y-%m-%dT%H:%M:%S%.6f"

# Gives the ways to do the work, having first loaded whatever they start from.
Preparation = Callable[[str], Spellings]


def orders(scale: float) -> pa.Table:
    """Columns of many kinds: some repeat, some do not, some have NULLs, and some notes need quotes."""
    rows = int(3 * MILLION * scale)
    random = np.random.default_rng(2)
    words = pl.Series([random.bytes(size).hex() for size in random.integers(1, 6, 20_000)])
    joiners = pl.Series([" "] * 19 + [", "]).gather(random.integers(0, 20, rows))
    first, second, third = (words.gather(random.integers(0, len(words), rows)) for _ in range(3))
    return pa.table(
        {
            "id": np.arange(rows),
            "customer": random.integers(0, 10 * MILLION, rows),
            "placed": pa.array(
                generate.OPENING_BELL + random.integers(0, 30 * MILLION, rows) * MILLION, pa.timestamp("us")
            ),
            "due": pa.array(random.integers(20_000, 21_000, rows, dtype=np.int32), pa.date32()),
            "quantity": pa.array(random.integers(1, 50, rows), mask=random.random(rows) < 0.1),
            "price": random.integers(100, 100_000, rows) / 100,
            "score": random.normal(100, 15, rows),
            "paid": random.random(rows) < 0.8,
            "city": pa.array([f"City {number}" for number in range(300)]).take(random.integers(0, 300, rows)),
            "note": (first + joiners + second + " " + third).to_arrow().cast(pa.string()),
        }
    )


def numbers(rows: int, width: int, null_share: float, scale: float) -> pa.Table:
    """Integers and prices by turns."""
    rows = int(rows * scale)
    random = np.random.default_rng(3)
    values = (random.integers(0, 100_000, rows) for _ in range(width))
    columns = (column / 100 if number % 2 else column for number, column in enumerate(values))
    masked = (pa.array(column, mask=random.random(rows) < null_share) for column in columns)
    return pa.table({f"c{number}": column for number, column in enumerate(masked)})


def write_rows(rows: pa.Table, suffix: str, path: Path) -> None:
    if suffix == ".parquet":
        pq.write_table(rows, path, row_group_size=1 << 18)
    elif suffix == ".csv":
        pl.DataFrame(rows).write_csv(path)
    else:
        pl.DataFrame(rows).with_columns(pl.selectors.datetime().dt.to_string(ISO_TIME)).write_ndjson(path)


def ensure_file(path: Path, make: Callable[[], pa.Table]) -> Path:
    return write_once(path, lambda unfinished: write_rows(make(), path.suffix, unfinished))


def ensure_small_files(table: Table, suffix: str, partitioned: bool, options: argparse.Namespace) -> Path:
    """Gives a pattern for them."""

    def write(folder: Path) -> None:
        rows = generate.build(table, options.scale)
        for number in range(rows.num_rows // SMALL_FILE_ROWS):
            parent = folder / f"slot={number // FILES_PER_PARTITION:04}" if partitioned else folder
            parent.mkdir(parents=True, exist_ok=True)
            part = rows.slice(number * SMALL_FILE_ROWS, SMALL_FILE_ROWS)
            write_rows(part, f".{suffix}", parent / f"part-{number:05}.{suffix}")

    name = f"small-{table.value}-{table.scaled_rows(options.scale)}-{suffix}{'-partitioned' * partitioned}"
    return write_once(options.data / name, write) / ("*/" * partitioned + f"*.{suffix}")


def connect(engine: str) -> Any:
    return hitherto.connect() if engine == "hitherto" else duckdb.connect()


def scan(path: Path) -> pl.LazyFrame:
    if path.suffix == ".parquet":
        return pl.scan_parquet(path)
    # Twice as fast as leaving the times to Polars' CSV reader.
    rows = pl.scan_csv(path) if path.suffix == ".csv" else pl.scan_ndjson(path)
    times = pl.selectors.by_name("ts", "placed", require_all=False).str.to_datetime(ISO_TIME, cache=False)
    return rows.with_columns(times, pl.selectors.by_name("due", require_all=False).str.to_date("%Y-%m-%d"))


def polars_spellings(query: Callable[[], Any]) -> Spellings:
    def run(engine: str) -> Answer:
        answer: Answer = query().collect(engine=engine).row(0)
        return answer

    return {engine: partial(run, engine) for engine in POLARS_ENGINES}


def sql_spellings(engine: str, sql: str) -> Spellings:
    db = connect(engine)
    return {"sql": lambda: db.sql(sql).fetchall()[0]}


def prepare_read(name: str, path: Path, engine: str) -> Spellings:
    # Taking the latest time keeps an engine from counting a column that it has not decoded.
    latest = "".join(f", max(hour(CAST({column} AS TIMESTAMP)))" for column in TIMES[name])
    sql = CHECKSUMS[name].replace(" FROM", f"{latest} FROM")
    if engine != "polars":
        return sql_spellings(engine, sql.format(quoted(path)))
    counted = pl.sum_horizontal(pl.col(TIMES[name]).count())
    total = pl.sum_horizontal((pl.selectors.numeric() | pl.selectors.boolean()).sum(), text_lengths())
    hours = pl.col(TIMES[name]).cast(pl.Datetime).dt.hour().max()
    return polars_spellings(lambda: scan(path).select(counted.alias("n"), total.alias("total"), hours))


def text_lengths() -> pl.Expr:
    return pl.selectors.string().str.len_chars().cast(pl.Int64).sum()


def prepare_sums(path: Path, width: int, engine: str) -> Spellings:
    names = [f"c{number}" for number in range(width)]
    if engine == "polars":
        return polars_spellings(lambda: scan(path).select(pl.col(names).sum()))
    sums = ", ".join(f"sum({name})" for name in names)
    source = quoted(path)
    if engine == "duckdb" and path.suffix == ".jsonl":
        source = f"read_json({source}, map_inference_threshold = -1)"  # or else many keys become one map
    return sql_spellings(engine, f"SELECT {sums} FROM {source}")


def prepare_documents(path: Path, engine: str) -> Spellings:
    if engine != "polars":
        return sql_spellings(engine, f"WITH t AS (SELECT * FROM {quoted(path)}) {DOCUMENTS.sql}")
    customer = pl.col("customer").struct
    totals = pl.len(), customer["id"].sum()
    return polars_spellings(lambda: pl.scan_ndjson(path).filter(customer["tier"] == "gold").select(totals))


def prepare_write(source: Path, target: Path, engine: str) -> Spellings:
    if engine == "polars":
        frame = pl.read_parquet(source)
        write: Callable[[], Any] = partial(frame.write_csv, target)
        if target.suffix == ".parquet":
            write = partial(frame.write_parquet, target, compression="snappy")
    else:
        db = connect(engine)
        db.sql(f"CREATE TABLE t AS SELECT * FROM {quoted(source)}")
        write = partial(db.sql, f"COPY t TO {quoted(target)}")
    return {"write": write}


def prepare_join(left: Path, right: Path, engine: str) -> Spellings:
    if engine != "polars":
        columns = "k, CAST(ts AS TIMESTAMP) AS ts" if left.suffix == ".jsonl" else "k, ts"  # JSON has no times
        views = f"WITH l AS (SELECT {columns}, v FROM {quoted(left)}), r AS (SELECT {columns}, p FROM {quoted(right)}) "
        return sql_spellings(engine, views + JOIN.spellings.get(engine, JOIN.sql))
    totals = pl.col("p").count(), (pl.col("p").sum() + pl.col("v").sum()).alias("total")
    return polars_spellings(
        lambda: scan(left).join_asof(scan(right), on="ts", by="k", check_sortedness=False).select(totals)
    )


def best_time(spellings: Spellings, runs: int, written: Path | None) -> tuple[float, Answer]:
    """Tries each spelling once, then repeats the fastest, unless it is too slow for noise to matter."""

    def time_once(name: str) -> tuple[float, str, Answer]:
        if written:
            written.unlink(missing_ok=True)
        start = time.perf_counter()
        answer = spellings[name]()
        return time.perf_counter() - start, name, answer

    best = min(map(time_once, spellings))
    repeats = runs - 1 if best[0] < LONGEST_REPEATED_SECONDS else 0
    return min([best[0], *(time_once(best[1])[0] for _ in range(repeats))]), best[2]


def compare(label: str, prepare: Preparation, runs: int, name: str = "", written: Path | None = None) -> None:
    seconds, cells, answers = [], [], []
    for engine in ENGINES:
        best, answer = best_time(prepare(engine), runs, written)
        seconds.append(best)
        cells.append(f"{best:.3f} s")
        if written:
            answer = prepare_read(name, written, "duckdb")["sql"]()
            cells[-1] += f", {written.stat().st_size / 1e6:,.0f} MB"
            written.unlink()
        answers.append([float(number) for number in answer])
        if not all(map(partial(math.isclose, rel_tol=1e-10), answers[-1], answers[0])):
            sys.exit(f"{label}: {engine} gives {answers[-1]}, not {answers[0]}")
    print(f"| {label} | " + " | ".join(cells) + f" | {min(seconds[1:]) / seconds[0]:.1f}x |", flush=True)


def print_heading(title: str) -> None:
    print(f"\n| {title} | " + " | ".join(ENGINES) + " | Against the fastest peer |")
    print("|---" * (len(ENGINES) + 2) + "|")


def run_large_files(options: argparse.Namespace) -> None:
    scale, runs = options.scale, options.runs
    tables: dict[str, Callable[[float], pa.Table]] = {
        "ticks": partial(generate.build, Table(10 * MILLION, "symbols", Order.TIME, "p")),
        "orders": orders,
    }
    print_heading("Files")
    for suffix in ("parquet", "csv"):
        title = FORMATS[suffix]
        for name, make in tables.items():
            path = ensure_file(options.data / f"files-{name}-{scale}.{suffix}", partial(make, scale))
            compare(f"{title} read, {name}", partial(prepare_read, name, path), runs)
            with tempfile.TemporaryDirectory(dir=options.data) as folder:
                target = Path(folder) / path.name
                write = partial(prepare_write, path.with_suffix(".parquet"), target)
                compare(f"{title} write, {name}", write, runs, name, target)
    left, right = [
        ensure_file((options.data / table.file_name(scale)).with_suffix(".csv"), partial(generate.build, table, scale))
        for table in JOIN.tables.values()
        if isinstance(table, Table)
    ]
    compare("Trades and quotes from CSV", partial(prepare_join, left, right), runs)


def run_shapes(options: argparse.Namespace) -> None:
    print_heading("Shapes")
    for label, rows, width, null_share in [("500 columns", 50_000, 500, 0.0), ("90% NULL", 2 * MILLION, 20, 0.9)]:
        make = partial(numbers, rows, width, null_share, options.scale)
        for suffix, title in FORMATS.items():
            path = ensure_file(options.data / f"files-numbers-{width}-{options.scale}.{suffix}", make)
            compare(f"{title}, {label}", partial(prepare_sums, path, width), options.runs)
    generate.ensure_file(DOCUMENTS.first_table, options.scale, options.data)
    path = options.data / DOCUMENTS.first_table.file_name(options.scale)
    compare("JSON Lines, two fields of nested orders", partial(prepare_documents, path), options.runs)


def run_small_files(options: argparse.Namespace) -> None:
    """5,000 files of quotes, and for the join 1,000 of trades as well."""
    sides = Table(MILLION, "symbols", Order.TIME, "v"), Table(5 * MILLION, "symbols", Order.TIME, "p")
    print_heading("Small files")
    for suffix, title in FORMATS.items():
        for partitioned in (False, True):
            trades, quotes = (ensure_small_files(side, suffix, partitioned, options) for side in sides)
            label = title + ", partitioned" * partitioned
            compare(f"{label}: aggregate", partial(prepare_read, "ticks", quotes), options.runs)
            compare(f"{label}: as-of join", partial(prepare_join, trades, quotes), options.runs)


def run(options: argparse.Namespace) -> None:
    run_large_files(options)
    run_shapes(options)
    run_small_files(options)
