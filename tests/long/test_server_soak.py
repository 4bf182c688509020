"""Fifty PySpark clients for five minutes: no error, no wrong row, and memory that stays flat."""

import os
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from connect_server import Server
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

CLIENTS = 50
SECONDS = float(os.environ.get("SOAK_SECONDS", 300))
PAUSE_SECONDS = float(os.environ.get("SOAK_PAUSE_SECONDS", 0.2))
ROUNDS_PER_SESSION = 20


def own_view(spark, n):
    spark.createDataFrame([(n, str(n))], "n int, s string").createOrReplaceTempView("mine")
    assert spark.sql("SELECT n + :n, s FROM mine", args={"n": n}).collect() == [(2 * n, str(n))]


def groups(spark, n):
    counts = spark.range(n * 3).groupBy((F.col("id") % 3).alias("k")).count().orderBy("k")
    assert counts.collect() == [(k, n) for k in range(3)]


def many_rows(spark, n):
    assert spark.range(n * 100).toArrow()["id"].to_numpy().sum() == n * 100 * (n * 100 - 1) // 2


def as_of(spark, n):
    joined = spark.sql(
        f"SELECT sum(r.id) FROM range({n}) l ASOF JOIN range(0, {n}, 2) r MATCH_CONDITION (l.id >= r.id)"
    )
    assert joined.first()[0] == sum(i - i % 2 for i in range(n))


def failure(spark, n):
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        spark.range(n).select(1 / F.col("id")).collect()


def abandoned_result(spark, n):
    assert next(spark.range(n * 1000).toLocalIterator()) == (0,)


def client(port, seed, deadline):
    draw, rounds = random.Random(seed), 0
    while time.monotonic() < deadline:
        spark = SparkSession.builder.remote(f"sc://localhost:{port}/;user_id=client{seed}").create()
        for _ in range(ROUNDS_PER_SESSION):
            if time.monotonic() < deadline:
                draw.choice([own_view, groups, many_rows, as_of, failure, abandoned_result])(
                    spark, draw.randint(1, 500)
                )
                rounds += 1
                time.sleep(draw.uniform(0, 2 * PAUSE_SECONDS))
        spark.client.release_session()
        spark.client._channel.close()  # stop() would also end the threads that the other clients release results with
    return rounds


def test_fifty_clients():
    with Server() as server, ThreadPoolExecutor(CLIENTS) as pool:
        deadline = time.monotonic() + SECONDS
        clients = [pool.submit(client, server.port, seed, deadline) for seed in range(CLIENTS)]
        samples = []
        while time.monotonic() < deadline:
            time.sleep(SECONDS / 100)
            samples.append(server.resident_megabytes())
        rounds = sum(done.result() for done in clients)
        fifth = len(samples) // 5
        early, late = statistics.median(samples[fifth : 2 * fifth]), statistics.median(samples[-fifth:])
        print(f"{rounds} rounds; resident memory {early:.0f} MB in the second fifth, and {late:.0f} MB in the last")
        assert late < 1.2 * early
        time.sleep(1)
        assert (server.metric("sessions"), server.metric("memory_used_bytes")) == (0, 0)
