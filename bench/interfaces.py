"""The same queries over Parquet through Python, C, Spark Connect and the shell, at three sizes.

The first three end with a whole Arrow result, and stand beside the faster of DuckDB and Polars in Python. The shell is
started afresh and writes CSV, beside DuckDB's shell.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
import duckdb_cli
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from common import best_time, quoted, spelt_briefly, write_once
from connect_server import SHELL, Server
from pyspark.sql.connect.session import SparkSession
from shapes import SHAPES, answer_of, check_answer, generate, sizes

import hitherto

DUCKDB_SHELL = Path(duckdb_cli.__file__).parent / "duckdb"
C_READER = Path(SHELL).parent / "read_result"
OUR_JOIN = "{l} l LEFT ASOF JOIN {r} r MATCH_CONDITION (l.ts >= r.ts) ON l.k = r.k"
THEIR_JOIN = "{l} l ASOF LEFT JOIN {r} r ON l.k = r.k AND l.ts >= r.ts"


def joined(left: pl.LazyFrame, right: pl.LazyFrame) -> pl.LazyFrame:
    return left.join_asof(right, on="ts", by="k", check_sortedness=False)


@dataclass(frozen=True)
class Job:
    name: str
    sql: str
    frames: Callable[[pl.LazyFrame, pl.LazyFrame], pl.LazyFrame]

    def spell(self, join: str, files: list[Path]) -> str:
        return self.sql.replace("{join}", join).format(l=quoted(files[0]), r=quoted(files[1]))


JOBS = [
    Job("as-of, every row", "SELECT l.*, r.p FROM {join}", joined),
    Job(
        "as-of, summed by key",
        "SELECT l.k, sum(r.p) AS p FROM {join} GROUP BY l.k",
        lambda left, right: joined(left, right).group_by("k").agg(pl.col("p").sum()),
    ),
    Job(
        "lag, summed",
        "SELECT sum(abs(d)) AS p FROM (SELECT p - lag(p) OVER (PARTITION BY k ORDER BY ts) AS d FROM {r})",
        lambda _, right: right.select(pl.col("p").diff().over("k").abs().sum()),
    ),
    Job(
        "group by key",
        "SELECT k, sum(p) AS p, max(ts) AS ts FROM {r} GROUP BY k",
        lambda _, right: right.group_by("k").agg(pl.col("p").sum(), pl.col("ts").max()),
    ),
]


def write_side(size: int, is_left: bool, path: Path) -> None:
    pq.write_table(generate(SHAPES[0], size, is_left), path)


def run_shell(command: list[str | Path]) -> None:
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def time_in_c(sql: str, runs: int, expected_rows: int) -> float:
    seconds, rows = subprocess.run([C_READER, sql, str(runs)], check=True, capture_output=True).stdout.split()
    if int(rows) != expected_rows:
        sys.exit(f"The C interface gives {int(rows)} rows, not {expected_rows}: {sql}")
    return float(seconds)


def compare(job: Job, files: list[Path], spark: SparkSession, runs: int) -> str:
    ours, duck = hitherto.connect(), duckdb.connect()
    our_sql, their_sql = job.spell(OUR_JOIN, files), job.spell(THEIR_JOIN, files)
    python, expected = best_time(lambda: ours.sql(our_sql).to_arrow(), runs, answer_of)

    def checked_time(engine: str, work: Callable[[], pa.Table]) -> float:
        seconds, answer = best_time(work, runs, answer_of)
        check_answer(f"{job.name}: {engine}", answer, expected)
        return seconds

    frames = job.frames(*map(pl.scan_parquet, files))
    peers = {
        "duckdb": checked_time("duckdb", lambda: duck.sql(their_sql).to_arrow_table()),
        "polars": checked_time("polars", lambda: frames.collect().to_arrow(compat_level=pl.CompatLevel.newest())),
    }
    peer = min(peers, key=lambda engine: peers[engine])
    in_c = time_in_c(our_sql, max(runs, int(0.2 / python)), expected[0])
    connect = checked_time("Spark Connect", lambda: spark.sql(our_sql).toArrow())
    shell, _ = best_time(partial(run_shell, [SHELL, "--format", "csv", "-e", our_sql]), runs, bool)
    copy = f"COPY ({their_sql}) TO '/dev/stdout' (FORMAT csv)"
    their_shell, _ = best_time(partial(run_shell, [DUCKDB_SHELL, "-c", copy]), runs, bool)
    cells = [f"{spelt_briefly(seconds)}, {peers[peer] / seconds:.1f}x" for seconds in (python, in_c, connect)]
    return " | ".join([peer, *cells, f"{spelt_briefly(shell)}, {their_shell / shell:.1f}x"])


def run(options: argparse.Namespace) -> None:
    print("\n| Query | Rows | Faster peer | Python | C | Spark Connect | Shell |\n|---|---|---|---|---|---|---|")
    options.data.mkdir(parents=True, exist_ok=True)
    with Server("--allow-dir", options.data) as server:
        spark = server.session()
        for size in sizes(options.scale):
            files = [
                write_once(options.data / f"interfaces-{side}-{size}.parquet", partial(write_side, size, side == "l"))
                for side in "lr"
            ]
            for job in JOBS:
                print(f"| {job.name} | {size:,} | {compare(job, files, spark, options.runs)} |", flush=True)
