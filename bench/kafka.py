"""Kafka to Kafka beside Spark, on one partition of a real broker: latency at a steady rate, and top throughput."""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hitherto

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tools"))

from kafka_broker import Broker, spark_session  # noqa: E402

LOAD = ROOT / "build" / "kafka_load"
RATE = 10_000
MEASURED_SECONDS = 10
BACKLOG_EVENTS = 4_000_000

_EVENTS = "(SELECT key, from_json(CAST(value AS STRING), 'seq BIGINT, price BIGINT, quantity BIGINT') AS e FROM events)"


@dataclass(frozen=True)
class Job:
    sql: str
    result: str  # as kafka_load.c names it


JOBS = {
    "stateless": Job(
        f"SELECT key, to_json(struct(e.seq, e.price * e.quantity AS total)) AS value FROM {_EVENTS}", "each"
    ),
    "aggregation": Job(
        f"SELECT key, to_json(struct(max(e.seq) AS seq, sum(e.price * e.quantity) AS total)) AS value FROM {_EVENTS} "
        "GROUP BY key",
        "running",
    ),
}

# Both engines get the same settings for their producers.
PROMPT = {"kafka.acks": "1", "kafka.linger.ms": "0"}
BULK = {"kafka.acks": "1", "kafka.linger.ms": "20", "kafka.batch.size": "500000"}

# Starts a query with the source's options, the sink's, a checkpoint folder and a trigger, and gives it.
Starter = Callable[[str, dict[str, str], dict[str, str], str, dict[str, Any]], Any]


def start_in_hitherto(
    sql: str, source: dict[str, str], sink: dict[str, str], folder: str, trigger: dict[str, Any]
) -> Any:
    db = hitherto.connect()
    arguments = ", ".join(f"`{name}` => '{value}'" for name, value in source.items())
    db.sql(f"CREATE TEMP VIEW events AS SELECT * FROM STREAM read_kafka({arguments})")
    return db.sql(sql).start("kafka", "update", folder, trigger, sink)


def spark_starter(spark: Any) -> Starter:
    def start(sql: str, source: dict[str, str], sink: dict[str, str], folder: str, trigger: dict[str, Any]) -> Any:
        spark.readStream.format("kafka").options(**source).load().createOrReplaceTempView("events")
        writer = spark.sql(sql).writeStream.format("kafka").options(**sink, checkpointLocation=folder)
        return writer.outputMode("update").trigger(**trigger).start()

    return start


class Bench:
    def __init__(self, broker: Broker, folder: Path, scale: float) -> None:
        self.broker, self.folder, self.scale = broker, folder, scale
        self.names = (f"topic{number}" for number in itertools.count())
        self.backlog_size = max(int(BACKLOG_EVENTS * scale), RATE)
        self.backlog = self.new_topic()
        self.load("fill", self.backlog, self.backlog_size)

    def new_topic(self) -> str:
        return self.broker.create_topic(next(self.names))

    def load(self, mode: str, *arguments: object) -> list[float]:
        command = [str(part) for part in (LOAD, mode, self.broker.address, *arguments)]
        return [float(line) for line in subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()]

    @contextmanager
    def running(
        self, start: Starter, job: Job, topic: str, producer: dict[str, str], trigger: dict[str, Any]
    ) -> Iterator[tuple[Any, str]]:
        servers, output = {"kafka.bootstrap.servers": self.broker.address}, self.new_topic()
        source = {**servers, "subscribe": topic, "startingOffsets": "earliest"}
        query = start(job.sql, source, {**servers, **producer, "topic": output}, str(self.folder / output), trigger)
        try:
            yield query, output
        finally:
            query.stop()

    def pace(self, topic: str, result: str, output: str, warm_seconds: float) -> list[float]:
        skipped, measured = (
            int(seconds * self.scale * 10) * RATE // 10 for seconds in (warm_seconds, MEASURED_SECONDS)
        )
        return self.load("pace", topic, skipped + max(measured, RATE), result, output, skipped)

    def floor(self) -> list[float]:
        topic = self.new_topic()
        return self.pace(topic, "event", topic, warm_seconds=10)

    def latency(self, start: Starter, job: Job, period: str, warm_seconds: float) -> list[float]:
        topic = self.new_topic()
        with self.running(start, job, topic, PROMPT, {"realTime": period}) as (_, output):
            return self.pace(topic, job.result, output, warm_seconds)

    def throughput(self, start: Starter, job: Job) -> float:
        """Events a second, from the start of a query until the backlog's results are committed."""
        started = time.perf_counter()
        with self.running(start, job, self.backlog, BULK, {"availableNow": True}) as (query, output):
            query.await_termination() if start is start_in_hitherto else query.awaitTermination()
            seconds = time.perf_counter() - started
        self.load("check", output, self.backlog_size, job.result)
        return self.backlog_size / seconds


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    for row in (heading, ["---"] * len(heading), *rows):
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def report_latency(floor: list[float], latencies: dict[tuple[str, str], list[float]]) -> None:
    rows = [["none", "The broker alone, one hop of the two", *(f"{ms:.2f}" for ms in floor), ""]]
    for job in JOBS:
        found = {engine: each for (name, engine), each in latencies.items() if name == job}
        ours = next(iter(found.values()))[1]
        rows += [
            [job, engine, *(f"{ms:.2f}" for ms in each), f"{each[1] / ours:.1f}x"] for engine, each in found.items()
        ]
    print(f"Milliseconds from Kafka to Kafka at {RATE:,} events a second:\n")
    print_table(["Query", "Engine", "p50", "p99", "p99.9", "p99 over ours"], rows)


def run(options: argparse.Namespace) -> None:
    LOAD.parent.mkdir(exist_ok=True)
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", ROOT / "bench/kafka_load.c", "-o", LOAD, "-lrdkafka"], check=True)
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder), quick_start=False) as broker:
        bench = Bench(broker, Path(folder), options.scale)
        floor = bench.floor()
        latencies, ours, theirs = {}, {}, {}
        for name, job in JOBS.items():
            ours[name] = max(bench.throughput(start_in_hitherto, job) for _ in range(options.runs))
            latencies[name, "Hitherto, a checkpoint each second"] = bench.latency(start_in_hitherto, job, "1 second", 3)
        with spark_session({}) as spark:
            start = spark_starter(spark)
            for name, job in JOBS.items():
                theirs[name] = max(bench.throughput(start, job) for _ in range(options.runs))
                latencies[name, "Spark, no checkpoint while measured"] = bench.latency(start, job, "5 minutes", 10)
                latencies[name, "Spark, a checkpoint every 5 seconds"] = bench.latency(start, job, "5 seconds", 3)
    report_latency(floor, latencies)
    print(f"Events a second through a backlog of {bench.backlog_size:,}, under the available-now trigger:\n")
    rows = [[job, f"{ours[job]:,.0f}", f"{theirs[job]:,.0f}", f"{ours[job] / theirs[job]:.1f}x"] for job in JOBS]
    print_table(["Query", "Hitherto", "Spark", "Ratio"], rows)
