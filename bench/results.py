"""Times getting rows out of the engine and frames into it: through Python, and as the shell's text."""

import argparse
import os
import resource
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb
import polars
from common import quoted, stopwatch

import hitherto

ROWS = 1_000_000
SHELL = Path(hitherto.__file__).with_name("hitherto")
DUCKDB_SHELL = Path(str(files("duckdb_cli") / "duckdb"))
COLUMNS = {
    "id": "id",
    "price": "pmod(xxhash64(id), 100000) / 100D",
    "symbol": "'S' || pmod(xxhash64(id, 1), 5000)",
    "note": "md5(string(id))",
    "ts": "TIMESTAMP_NTZ '2026-01-01' + id * INTERVAL '0.012345' SECOND",
    "day": "date_add(DATE '2020-01-01', int(id % 2000))",
    "amount": "CAST(pmod(xxhash64(id, 2), 10000000) / 100 AS DECIMAL(12, 2))",
    "rare_id": "if(pmod(xxhash64(id, 3), 3) = 0, id, NULL)",
    "rare_note": "if(pmod(xxhash64(id, 4), 3) = 0, 'note ' || id, NULL)",
}
SHAPES = {
    "numbers": ["id", "price"],
    "strings": ["symbol", "note"],
    "times": ["ts", "day"],
    "decimals": ["amount"],
    "NULLs": ["rare_id", "rare_note"],
    "wide": [*COLUMNS] * 2,
}

Work = Callable[[], Any]


@dataclass
class Timing:
    wall: float
    cpu: float


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def time_best(work: Work, runs: int) -> Timing:
    walls, cpus = [], []
    for _ in range(runs):
        start = cpu_seconds()
        wall, answer = stopwatch(work)
        cpus.append(cpu_seconds() - start)
        walls.append(wall)
        del answer
    return Timing(min(walls), min(cpus))


def run_into(target: Path, *command: str | Path) -> None:
    with target.open("wb") as output:
        subprocess.run(command, stdout=output, check=True)


def count_registered(db: Any, frame: Any) -> Any:
    db.register("frame", frame)
    return db.sql(f"SELECT {', '.join(f'count({name}), max({name})' for name in frame.columns)} FROM frame").fetchall()


def list_contests(source: Path, target: Path) -> dict[str, dict[str, Work]]:
    """Python's calls read a table in each engine's memory. The text is made from a Parquet file."""
    query = f"SELECT * FROM {quoted(source)}"
    ours, duck, frame = hitherto.connect(), duckdb.connect(), polars.read_parquet(source)
    for db in (ours, duck):
        db.sql(f"CREATE TABLE t AS {query}")
    head = "SELECT * FROM t LIMIT 10000"
    assert ours.sql(head).fetchall() == duck.sql(head).fetchall() == frame.head(10000).rows(), "The engines disagree."
    assert count_registered(ours, frame) == count_registered(duck, frame), "The engines disagree."
    contests: dict[str, dict[str, Work]] = {
        "`fetchall`": {
            "Hitherto": ours.sql("FROM t").fetchall,
            "DuckDB": lambda: duck.sql("FROM t").fetchall(),
            "Polars": frame.rows,
        },
        "`to_pandas`": {"Hitherto": ours.sql("FROM t").to_pandas, "DuckDB": lambda: duck.sql("FROM t").df()},
        "`to_polars`": {"Hitherto": ours.sql("FROM t").to_polars, "DuckDB": lambda: duck.sql("FROM t").pl()},
    }
    for name, given in {"pandas": frame.to_pandas(), "Polars": frame}.items():
        contests[f"Register a {name} frame, and sum it up"] = {
            "Hitherto": partial(count_registered, ours, given),
            "DuckDB": partial(count_registered, duck, given),
        }
    for style in ("csv", "json"):
        contests[f"The shell's `{style}`"] = {
            "Hitherto": partial(run_into, target, SHELL, "--format", style, "-e", query),
            "DuckDB": partial(duck.sql, f"COPY ({query}) TO {quoted(target)} (FORMAT {style})"),
        }
    contests["The shell's `table`"] = {
        "Hitherto": partial(run_into, target, SHELL, "-e", query),
        "DuckDB": partial(run_into, target, DUCKDB_SHELL, "-table", "-c", query),
    }
    return contests


def run(options: argparse.Namespace) -> None:
    rows = int(ROWS * options.scale)
    options.data.mkdir(parents=True, exist_ok=True)
    source, target = (options.data / f"results-{os.getpid()}.{extension}" for extension in ("parquet", "txt"))
    print(f"\n| {rows:,} rows | Columns | Hitherto | Fastest peer | Ratio | Ratio of CPU time |")
    print("|---|---|---:|---:|---:|---:|")
    for shape, names in SHAPES.items():
        items = ", ".join(f"{COLUMNS[name]} AS {name}{number}" for number, name in enumerate(names))
        hitherto.connect().sql(f"COPY (SELECT {items} FROM range({rows})) TO {quoted(source)}")
        for contest, contestants in list_contests(source, target).items():
            timings = {name: time_best(work, options.runs) for name, work in contestants.items()}
            ours = timings.pop("Hitherto")
            peer, theirs = min(timings.items(), key=lambda entry: entry[1].wall)
            ratios = f"{theirs.wall / ours.wall:.1f}x | {min(t.cpu for t in timings.values()) / ours.cpu:.1f}x"
            print(f"| {contest} | {shape} | {ours.wall:.3f} s | {peer} {theirs.wall:.3f} s | {ratios} |", flush=True)
    source.unlink()
    target.unlink()
    print("\nIn pandas, DuckDB's decimals are floats and Hitherto's are exact `Decimal` objects.")
