"""The trades-and-quotes join on a standalone Spark cluster of two workers: hitherto.spark against Spark's own ways.

Spark's ASOF JOIN is quadratic in the rows of a key, so it is run at a size that it can finish.
"""

import argparse
import math
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from generate import ensure_file
from pyspark.sql import DataFrame, SparkSession
from spark_cluster import standalone_cluster
from workloads import WORKLOADS

import hitherto.spark

TABLES = WORKLOADS["ticks"].tables
JOIN = "SELECT v, p FROM l LEFT ASOF JOIN r MATCH_CONDITION (l.ts >= r.ts) ON l.k = r.k"
REWRITE = """SELECT v, p FROM (
    SELECT is_left, v, last(p, true) OVER (PARTITION BY k ORDER BY ts, is_left ROWS UNBOUNDED PRECEDING) p
    FROM (SELECT k, ts, true is_left, v, NULL p FROM l UNION ALL SELECT k, ts, false, NULL, p FROM r)) WHERE is_left"""
WARM_UP_SHARE = 0.002
SMALL_SHARE = 0.04


def load(spark: SparkSession, scale: float, folder: Path) -> dict[str, DataFrame]:
    frames = {}
    for name, table in TABLES.items():
        ensure_file(table, scale, folder)
        frames[name] = spark.read.parquet(str(folder / table.file_name(scale)))
        frames[name].createOrReplaceTempView(name)
    return frames


def timed(join: Callable[[], DataFrame]) -> tuple[float, int, float]:
    start = time.perf_counter()
    count, total = join().selectExpr("count(p)", "sum(p) + sum(v)").first()
    return time.perf_counter() - start, count, total


def compare(spark: SparkSession, rival: str, scale: float, folder: Path) -> tuple[float, float]:
    frames = load(spark, scale, folder)
    ours, count, total = timed(lambda: hitherto.spark.sql(JOIN, broadcast_rows=0, l=frames["l"], r=frames["r"]))
    theirs, their_count, their_total = timed(lambda: spark.sql(rival))
    if count != their_count or not math.isclose(total, their_total, rel_tol=1e-10):
        sys.exit(f"hitherto.spark gives {count}, {total}, and Spark {their_count}, {their_total}")
    return ours, theirs


def run(options: argparse.Namespace) -> None:
    print("\n| On a Spark cluster | Rows | hitherto.spark | Spark | Ratio |\n|---|---|---|---|---|")
    rivals = [("ASOF JOIN", JOIN, SMALL_SHARE), ("Union and window", REWRITE, 1.0)]
    with tempfile.TemporaryDirectory() as folder, standalone_cluster(Path(folder), memory="4g") as cluster:
        for label, rival, share in rivals:
            compare(cluster.spark, rival, options.scale * WARM_UP_SHARE, options.data)
            ours, theirs = compare(cluster.spark, rival, options.scale * share, options.data)
            rows = " x ".join(f"{table.scaled_rows(options.scale * share):,}" for table in TABLES.values())
            print(f"| {label} | {rows} | {ours:.1f} s | {theirs:.1f} s | {theirs / ours:.1f}x |", flush=True)
