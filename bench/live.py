"""Streams within one machine: JSON Lines through a pipe and from a folder into Delta, and the delay of a pushed row."""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import deltalake
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
from common import stopwatch

import hitherto

SHELL = Path(__file__).resolve().parent.parent / "build/release/hitherto"
ROWS, FILES, PUSHES = 8_000_000, 40, 5_000
SCHEMA = "symbol STRING, ts BIGINT, bid DOUBLE, size INT"
DUCKDB_COLUMNS = "{symbol: 'VARCHAR', ts: 'BIGINT', bid: 'DOUBLE', size: 'INTEGER'}"
POLARS_SCHEMA = {"symbol": pl.String, "ts": pl.Int64, "bid": pl.Float64, "size": pl.Int32}

# Each is given the folder of files and an empty one, and gives what the engines must agree on.
Job = Callable[[Path, Path], object]


def write_files(folder: Path, rows: int) -> None:
    db, each = hitherto.connect(), rows // FILES
    columns = "'S' || id % 5000 AS symbol, id AS ts, pmod(hash(id), 99999) / 100 AS bid, pmod(hash(id), 100) AS size"
    for i in range(FILES):
        db.sql(f"COPY (SELECT {columns} FROM range({i * each}, {(i + 1) * each})) TO '{folder}/{i:02}.jsonl'")


def through_pipe(inbox: Path, *command: str | Path) -> list[bytes]:
    line = f"cat *.jsonl | {shlex.join(map(str, command))}"
    return subprocess.run(line, shell=True, cwd=inbox, check=True, stdout=subprocess.PIPE).stdout.split()


def pipe_hitherto(inbox: Path, _: Path) -> object:
    query = f"SELECT symbol, ts FROM STREAM read_files('-', format => 'json', schema => '{SCHEMA}') WHERE size = 7"
    return through_pipe(inbox, SHELL, "--format", "csv", "-e", query)


def pipe_duckdb(inbox: Path, _: Path) -> object:
    source = f"read_ndjson('/dev/stdin', columns = {DUCKDB_COLUMNS})"
    query = f"COPY (SELECT symbol, ts FROM {source} WHERE size = 7) TO '/dev/stdout' (FORMAT csv)"
    return through_pipe(inbox, sys.executable, "-c", f"import duckdb; duckdb.sql({query!r})")


def count_rows(table: Path) -> object:
    return sum(deltalake.DeltaTable(table).get_add_actions()["num_records"].to_pylist())


def delta_hitherto(inbox: Path, out: Path) -> object:
    live = hitherto.connect().sql(f"SELECT * FROM STREAM read_files('{inbox}', schema => '{SCHEMA}')")
    live.start("delta", "append", out / "state", "available-now", {"path": out / "table"}).await_termination()
    return count_rows(out / "table")


def delta_duckdb(inbox: Path, out: Path) -> object:
    rows = duckdb.sql(f"FROM read_ndjson('{inbox}/*.jsonl', columns = {DUCKDB_COLUMNS})")
    deltalake.write_deltalake(out, pa.RecordBatchReader.from_stream(rows))
    return count_rows(out)


def delta_polars(inbox: Path, out: Path) -> object:
    pl.scan_ndjson(inbox / "*.jsonl", schema=POLARS_SCHEMA).collect().write_delta(out)
    return count_rows(out)


JOBS: dict[str, dict[str, Job]] = {
    "Filter a pipe": {"hitherto": pipe_hitherto, "duckdb": pipe_duckdb},
    "A folder into Delta": {"hitherto": delta_hitherto, "duckdb": delta_duckdb, "polars": delta_polars},
}


def time_once(job: Job, inbox: Path) -> tuple[float, object]:
    with tempfile.TemporaryDirectory(dir=inbox.parent) as out:
        return stopwatch(lambda: job(inbox, Path(out)))


def compare(inbox: Path, runs: int) -> None:
    print("\n| JSON Lines | hitherto | duckdb | polars | Against the fastest peer |\n|---|---|---|---|---|")
    for name, jobs in JOBS.items():
        results = {engine: [time_once(job, inbox) for _ in range(runs)] for engine, job in jobs.items()}
        if any(tries[0][1] != results["hitherto"][0][1] for tries in results.values()):
            sys.exit(f"{name}: the answers differ")
        ours, *peers = [min(seconds for seconds, _ in tries) for tries in results.values()]
        cells = [f"{seconds:.2f} s" for seconds in (ours, *peers)] + [""] * (2 - len(peers))
        print(f"| {name} | {' | '.join(cells)} | {min(peers) / ours:.1f}x |", flush=True)


def measure_delay(checkpoint: Path, pushes: int) -> None:
    db = hitherto.connect()
    feed = db.input_stream("t", "k INT")
    frames = [pa.table({"k": pa.array([key], pa.int32())}) for key in range(pushes)]
    sent, received = [], []
    live = db.sql("SELECT k, count(*) FROM STREAM t GROUP BY k")
    query = live.start(lambda _: received.append(time.perf_counter()), "update", checkpoint)
    for frame in frames:
        sent.append(time.perf_counter())
        feed.push(frame)
        time.sleep(0.001)
    query.process_all_available()
    start = time.perf_counter()
    query.stop()
    times = [*np.percentile(np.subtract(received, sent), [50, 99]), time.perf_counter() - start]
    print("\n| Keyed count, with checkpoints | p50 | p99 | Stop |\n|---|---|---|---|")
    print("| From a push to a Python sink | " + " | ".join(f"{each * 1000:.2f} ms" for each in times) + " |")


def run(options: argparse.Namespace) -> None:
    options.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.data) as name:
        inbox = Path(name).resolve() / "inbox"
        inbox.mkdir()
        write_files(inbox, int(ROWS * options.scale))
        compare(inbox, options.runs)
        measure_delay(inbox.parent / "state", max(int(PUSHES * options.scale), 1000))
