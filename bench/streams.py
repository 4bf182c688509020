"""The ticks workload pushed as two streams, beside the batch join of the same Arrow frames."""

import argparse
import math
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from generate import ensure_file
from workloads import WORKLOADS

import hitherto

TABLES = WORKLOADS["ticks"].tables
JOIN = "SELECT v, p FROM {l} l LEFT ASOF JOIN {r} r MATCH_CONDITION (l.ts >= r.ts) ON l.k = r.k"
STREAM = "STREAM {} WATERMARK ts DELAY OF INTERVAL 1 SECOND"
PUSH_COUNTS = [50, 5_000]


class Checksum:
    def __init__(self) -> None:
        self.batches: list[pa.RecordBatch] = []

    def __call__(self, rows: pa.RecordBatch) -> None:
        self.batches.append(rows)

    def value(self) -> float:
        rows = pa.Table.from_batches(self.batches)
        return float(pc.count(rows["p"]).as_py() + pc.sum(rows["p"]).as_py() + pc.sum(rows["v"]).as_py())


def cut_by_time(frames: dict[str, pa.Table], count: int) -> list[tuple[str, pa.Table]]:
    """Each side's rows for one stretch of the day, then for the next."""
    times = {name: frame["ts"].cast(pa.int64()).to_numpy() for name, frame in frames.items()}
    edges = np.linspace(times["r"][0], times["r"][-1], count + 1)[1:-1].astype(np.int64)
    starts = {name: [0, *np.searchsorted(values, edges), len(values)] for name, values in times.items()}
    return [(name, frames[name][starts[name][i] : starts[name][i + 1]]) for i in range(count) for name in frames]


def run_batch(db: hitherto.Connection, frames: dict[str, pa.Table], sink: Checksum) -> None:
    for name, frame in frames.items():
        db.register(name, frame)
    sink.batches = db.sql(JOIN.format(l="l", r="r")).to_arrow().to_batches()


def run_streams(
    db: hitherto.Connection, frames: dict[str, pa.Table], pushes: list[tuple[str, pa.Table]], sink: Checksum
) -> None:
    feeds = {}
    for name, frame in frames.items():
        db.register("shape", frame[:0])
        feeds[name] = db.input_stream(name, ", ".join(map(" ".join, db.sql("FROM shape").dtypes)))
    query = db.sql(JOIN.format(l=STREAM.format("l"), r=STREAM.format("r"))).start(sink)
    for name, rows in pushes:
        feeds[name].push(rows)
    for feed in feeds.values():
        feed.close()
    query.await_termination()


def best_of(runs: int, work: Callable[[Checksum], None]) -> tuple[float, float]:
    best = math.inf
    for _ in range(runs + 1):
        sink = Checksum()
        start = time.perf_counter()
        work(sink)
        best = min(best, time.perf_counter() - start)
    return best, sink.value()


def run(options: argparse.Namespace) -> None:
    frames = {}
    for name, table in TABLES.items():
        ensure_file(table, options.scale, options.data)
        frames[name] = pq.read_table(options.data / table.file_name(options.scale))
    batch, expected = best_of(options.runs, partial(run_batch, hitherto.connect(), frames))
    print("\n| Ticks as two streams | Streams | Batch | Times the batch join's time |\n|---|---|---|---|")
    for count in PUSH_COUNTS:
        pushes = cut_by_time(frames, count)
        seconds, found = best_of(options.runs, partial(run_streams, hitherto.connect(), frames, pushes))
        if not math.isclose(found, expected, rel_tol=1e-10):
            sys.exit(f"The streams give {found}, and the batch join {expected}")
        print(f"| {count:,} pushes of each | {seconds:.3f} s | {batch:.3f} s | {seconds / batch:.1f} |", flush=True)
