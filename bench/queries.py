"""Single queries, on Hitherto and its peers side by side, with a check that their answers agree."""

import argparse
import json
import math
import statistics
import subprocess
import sys
from pathlib import Path

from generate import ensure_file
from measure import Measurement
from workloads import WORKLOADS

HERE = Path(__file__).resolve().parent
Row = dict[str, Measurement]


def measure_apart(engine: str, name: str, source: str, options: argparse.Namespace) -> Measurement | None:
    arguments = [engine, name, source, options.scale, options.runs, options.data]
    command = [sys.executable, str(HERE / "measure.py"), *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    fields = json.loads(output.splitlines()[-1])
    return Measurement(**fields) if fields else None


def check_answers(name: str, row: Row) -> None:
    expected = next(iter(row.values()))
    for engine, found in row.items():
        # Sums of doubles differ in their last bits with the order of addition.
        if found.count != expected.count or not math.isclose(found.total, expected.total, rel_tol=1e-10):
            sys.exit(f"{name}: {engine} gives {found.count}, {found.total}, not {expected.count}, {expected.total}")


def speedup(row: Row) -> float:
    peers = [found.seconds for engine, found in row.items() if engine != "hitherto"]
    return min(peers) / row["hitherto"].seconds if peers and "hitherto" in row else math.nan


def cell(found: Measurement | None) -> str:
    return f"{found.seconds:.3f} s, {found.peak_megabytes:,.0f} MB" if found else ""


def run_source(source: str, options: argparse.Namespace) -> None:
    print(f"\n| From {source} | " + " | ".join(options.engines) + " | Against the fastest peer |")
    print("|---" * (len(options.engines) + 2) + "|")
    asof_speedups = []
    for name in options.workloads:
        if source == "memory" and WORKLOADS[name].first_table.file_name(1).endswith(".jsonl"):
            continue  # reading the file is the whole of the work
        attempts = {engine: measure_apart(engine, name, source, options) for engine in options.engines}
        row = {engine: found for engine, found in attempts.items() if found}
        check_answers(name, row)
        print(f"| {name} | " + " | ".join(map(cell, attempts.values())) + f" | {speedup(row):.1f}x |", flush=True)
        if WORKLOADS[name].is_asof:
            asof_speedups.append(speedup(row))
    if asof_speedups:
        print(f"\nGeometric mean of the as-of joins from {source}: {statistics.geometric_mean(asof_speedups):.1f}x")


def run(options: argparse.Namespace) -> None:
    for name in options.workloads:
        for table in WORKLOADS[name].tables.values():
            ensure_file(table, options.scale, options.data)
    for source in options.sources:
        run_source(source, options)
