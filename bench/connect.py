"""PySpark against `hitherto serve` and Spark's own Connect server: small queries' round trips, and a large result."""

import argparse
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
import pyspark
from connect_server import Server
from pyspark.sql.connect import functions
from pyspark.sql.connect.session import SparkSession
from spark_cluster import HOST, START_SECONDS, free_port, kill

LARGE_ROWS = 20_000_000
WARM_UP_ROUNDS = 300
ROUNDS = 200
TRADES = "SELECT id, id % 10 AS symbol, id * 0.5D AS price, 'venue ' || id % 7 AS venue FROM range({})"


@contextmanager
def spark_server() -> Iterator[int]:
    port, home = free_port(), Path(pyspark.__file__).parent
    settings = {"connect.grpc.binding.address": HOST, "connect.grpc.binding.port": port, "ui.enabled": "false"}
    settings |= {"driver.memory": "4g", "driver.maxResultSize": 0, "sql.shuffle.partitions": os.cpu_count()}
    command = [str(home / "bin" / "spark-submit"), "--master", "local[*]"]
    command += [f"--conf=spark.{key}={value}" for key, value in settings.items()]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    environment = {**os.environ, "SPARK_HOME": str(home), "SPARK_LOCAL_IP": HOST}
    with tempfile.TemporaryDirectory() as folder:
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=quiet, stderr=quiet, start_new_session=True
        )
        try:
            wait_for_port(port, process)
            yield port
        finally:
            kill(process)


def wait_for_port(port: int, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return
        time.sleep(0.2)
    sys.exit("Spark's Connect server did not start")


def small_queries(spark: SparkSession) -> dict[str, Callable[[int], Any]]:
    spark.sql(TRADES.format(1000)).createOrReplaceTempView("trades")
    trades = spark.table("trades")
    grouped = "SELECT symbol, sum(price) FROM trades WHERE id > :least GROUP BY symbol ORDER BY symbol"
    return {
        "`SELECT` of a constant": lambda n: spark.sql(f"SELECT {n}").collect(),
        "SQL: filter, group and sort 1,000 rows": lambda n: spark.sql(grouped, args={"least": n}).collect(),
        "The same as DataFrame calls": lambda n: (
            trades.filter(f"id > {n}").groupBy("symbol").agg(functions.sum("price")).orderBy("symbol").collect()
        ),
    }


def median_seconds(query: Callable[[int], Any], rounds: int) -> tuple[float, list[Any]]:
    seconds, answers = [], []
    for number in range(rounds):
        start = time.perf_counter()
        answers.append(query(number))
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), answers


def fetch_large(spark: SparkSession, rows: int) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    table = spark.sql(TRADES.format(rows)).toArrow()
    return time.perf_counter() - start, [pc.sum(table["price"]).as_py(), table.slice(rows - 3).to_pylist()]


def measure(port: int, options: argparse.Namespace) -> dict[str, tuple[float, list[Any]]]:
    spark = SparkSession.builder.remote(f"sc://{HOST}:{port}").create()
    found = {}
    for label, query in small_queries(spark).items():
        median_seconds(query, max(1, int(WARM_UP_ROUNDS * options.scale)))
        found[label] = median_seconds(query, max(1, int(ROUNDS * options.scale)))
    rows = max(3, int(LARGE_ROWS * options.scale))
    runs = [fetch_large(spark, rows) for _ in range(options.runs)]
    found[f"`toArrow` of {rows:,} rows of four columns"] = min(runs, key=lambda run: run[0])
    spark.stop()
    return found


def run(options: argparse.Namespace) -> None:
    with Server() as server:
        ours = measure(server.port, options)
    with spark_server() as port:
        theirs = measure(port, options)
    print("\n| From PySpark over Spark Connect | Hitherto | Spark | Ratio |\n|---|---|---|---|")
    for label, (seconds, answers) in ours.items():
        their_seconds, their_answers = theirs[label]
        if answers != their_answers:
            sys.exit(f"The servers' answers differ: {label}")
        print(f"| {label} | {seconds * 1000:.1f} ms | {their_seconds * 1000:.1f} ms | {their_seconds / seconds:.1f}x |")
