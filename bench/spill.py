"""Operators under a memory limit that their input does not fit, beside the same query without one and beside DuckDB."""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

from generate import ensure_file
from measure import Measurement, time_once
from queries import cell, check_answers
from workloads import BY_KEY, DEVICES, FEATURES, WORKLOADS, Workload

LIMIT_MEGABYTES = 256
COPIES = 10
DUCKDB_PATIENCE_SECONDS = 25

JOIN = WORKLOADS["ticks-shuffled"]
OPERATORS = {
    "as-of join": JOIN,
    "sort": WORKLOADS["sort"],
    "aggregate": Workload(
        "", DEVICES, sql="SELECT count(*), sum(m) FROM (SELECT avg(p) + max(p) AS m FROM t GROUP BY k, hour(ts))"
    ),
    "DISTINCT": Workload("", FEATURES, sql="SELECT count(DISTINCT ts), count(DISTINCT k) FROM t"),
    "median": Workload("", FEATURES, sql="SELECT count(*), sum(m) FROM (SELECT median(p) AS m FROM t GROUP BY k)"),
    "window": Workload(
        "", FEATURES, sql=f"SELECT count(d), sum(d) FROM (SELECT abs(p - lag(p) OVER ({BY_KEY})) AS d FROM t)"
    ),
    "hash join": Workload("", FEATURES, sql="SELECT count(*), sum(a.p * b.p) FROM t a JOIN t b ON a.ts = b.ts"),
}


def measure_here(engine: str, megabytes: int, runs: int, sql: str, paths: dict[str, str]) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        if engine == "hitherto":
            import hitherto

            run = hitherto.connect(memory_limit=f"{megabytes}MB" if megabytes else None).sql
        else:
            import duckdb

            run = duckdb.connect(config={"memory_limit": f"{megabytes}MiB", "temp_directory": folder}).sql
            run("SET enable_progress_bar = false")
        for name, path in paths.items():
            run(f"CREATE TEMP VIEW {name} AS SELECT * FROM '" + path.replace("'", "''") + "'")
        timings = [time_once("sql", lambda: run(sql).fetchall()[0]) for _ in range(runs)]
    return replace(min(timings, key=lambda t: t.seconds), peak_megabytes=max(t.peak_megabytes for t in timings))


def measure_apart(engine: str, megabytes: int, runs: int, sql: str, paths: dict[str, str]) -> Measurement | str:
    """Only the peer may fail, and then this says how."""
    command = [sys.executable, __file__, json.dumps([engine, megabytes, runs, sql, paths])]
    if engine == "hitherto":
        return Measurement(**json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))
    try:
        done = subprocess.run(command, check=False, capture_output=True, timeout=DUCKDB_PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        return f"over {DUCKDB_PATIENCE_SECONDS} s"
    if done.returncode == 0:
        return Measurement(**json.loads(done.stdout))
    return "out of memory" if b"Out of Memory" in done.stderr else "failed"


def paths_of(workload: Workload, options: argparse.Namespace) -> dict[str, str]:
    for table in workload.tables.values():
        ensure_file(table, options.scale, options.data)
    return {name: str(options.data.resolve() / t.file_name(options.scale)) for name, t in workload.tables.items()}


def compare_operator(name: str, megabytes: int, options: argparse.Namespace) -> Measurement:
    workload = OPERATORS[name]
    paths = paths_of(workload, options)
    half = str(workload.first_table.scaled_rows(options.scale) // 2)
    sql, peer_sql = (
        text.replace("{half}", half) for text in (workload.sql, workload.spellings.get("duckdb", workload.sql))
    )
    free = measure_apart("hitherto", 0, options.runs, sql, paths)
    limited = measure_apart("hitherto", megabytes, options.runs, sql, paths)
    peer = measure_apart("duckdb", megabytes, 1, peer_sql, paths)
    assert isinstance(free, Measurement)
    assert isinstance(limited, Measurement)
    check_answers(name, {"no limit": free, "the limit": limited} | ({} if isinstance(peer, str) else {"duckdb": peer}))
    theirs = peer if isinstance(peer, str) else cell(peer)
    print(f"| {name} | {cell(free)} | {cell(limited)} | {limited.seconds / free.seconds:.1f}x | {theirs} |", flush=True)
    return limited


def compare_sizes(single: Measurement, megabytes: int, options: argparse.Namespace) -> None:
    """Reads each file of the join ten times over, so that every row of the result comes ten times."""
    with tempfile.TemporaryDirectory() as folder:
        for name, path in paths_of(JOIN, options).items():
            for copy in range(COPIES):
                Path(folder, f"{name}{copy}.parquet").symlink_to(path)
        many = measure_apart(
            "hitherto", megabytes, 1, JOIN.sql, {name: f"{folder}/{name}*.parquet" for name in JOIN.tables}
        )
    assert isinstance(many, Measurement)
    check_answers(
        "as-of join",
        {"once": replace(single, count=single.count * COPIES, total=single.total * COPIES), "ten times": many},
    )
    print(f"\n| Under {megabytes} MB | Its rows | Ten times the rows | Ratio |\n|---|---|---|---|")
    print(f"| as-of join | {cell(single)} | {cell(many)} | {many.seconds / single.seconds:.1f}x |")


def run(options: argparse.Namespace) -> None:
    # Whatever the scale, a scan needs room for a row group's pages.
    megabytes = max(LIMIT_MEGABYTES // 2, int(LIMIT_MEGABYTES * options.scale))
    print(
        f"\n| From files | No limit | Under {megabytes} MB | Ratio | DuckDB under {megabytes} MB |\n" + "|---" * 5 + "|"
    )
    limited = {name: compare_operator(name, megabytes, options) for name in OPERATORS}
    compare_sizes(limited["as-of join"], megabytes, options)


if __name__ == "__main__":
    print(json.dumps(asdict(measure_here(*json.loads(sys.argv[1])))))
