"""Stateful processors and Kafka, on the same input in Spark 4.3.0 and in Hitherto."""

import json
import os
import random
import time
from pathlib import Path

import pytest
import spark_processors
from confluent_kafka import Producer
from kafka_broker import Broker, spark_session

SCHEMA = "id STRING, ts TIMESTAMP, n BIGINT, tag STRING"
INITIAL = "SELECT * FROM VALUES ('a', 100L), ('z', 7L) AS t(id, start)"
WINDOWED = "SELECT window.start, count(*) AS n FROM processed GROUP BY window(at, '10 seconds')"
CASES = {
    "AllStates": {"output_schema": "id STRING, text STRING", "time_mode": "None", "initial_state": INITIAL},
    "Sessions": {"output_schema": "id STRING, text STRING", "time_mode": "EventTime"},
    "Types": {
        "output_schema": "id STRING, text STRING, at TIMESTAMP, pair STRUCT<a: BIGINT, b: ARRAY<DOUBLE>>",
        "time_mode": "None",
    },
    "Frames": {
        "output_schema": "id STRING, text STRING, at TIMESTAMP, n BIGINT",
        "time_mode": "EventTime",
        "initial_state": INITIAL,
        "pandas": True,
    },
    "Restamp": {"output_schema": "id STRING, at TIMESTAMP", "time_mode": "EventTime", "event_time_column": "at"},
}


@pytest.fixture(scope="module")
def spark():
    os.environ.update(TZ="UTC", PYTHONPATH=str(Path(__file__).parent))
    time.tzset()
    provider = "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"
    settings = {
        "spark.sql.streaming.stateStore.providerClass": provider,
        "spark.python.authenticate.socketTimeout": "120s",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    with spark_session(settings) as session:
        yield session


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A file for each batch. Some rows are late."""
    made, chance = tmp_path_factory.mktemp("events"), random.Random(7)
    for batch in range(6):
        rows = [
            {
                "id": chance.choice(["a", "b", "c", "d", None]),
                "ts": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1000 + batch * 6 + chance.randint(-9, 3))),
                "n": chance.choice([1, 2, 30, None]),
                "tag": chance.choice(["x", "y", "é", "drop"]),
            }
            for _ in range(7)
        ]
        path = made / f"{batch}.json"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        os.utime(path, (time.time() - 100 + batch,) * 2)
    return made


def as_json(query):
    return f"SELECT to_json(struct(*)) AS value FROM ({query})"


def run_in_spark(spark, folder, name, case, query):
    events = spark.readStream.schema(SCHEMA).option("maxFilesPerTrigger", 1).json(str(folder))
    groups = events.withWatermark("ts", "2 seconds").groupBy("id")
    initial = spark.sql(INITIAL).groupBy("id") if "initial_state" in case else None
    transform = groups.transformWithStateInPandas if case.get("pandas") else groups.transformWithState
    shape = (case["output_schema"], "Append", case["time_mode"], initial, case.get("event_time_column", ""))
    transform(getattr(spark_processors, name)(), *shape).createOrReplaceTempView("processed")
    writer = spark.sql(as_json(query)).writeStream.format("memory").queryName(name).trigger(availableNow=True)
    writer.start().awaitTermination()
    return [row.value for row in spark.table(name).collect()]


def run_in_hitherto(db, folder, name, case, query):
    files = f"read_files('{folder}', format => 'json', schema => '{SCHEMA}', maxFilesPerTrigger => 1)"
    events = f"SELECT * FROM STREAM {files} WATERMARK ts DELAY OF INTERVAL 2 SECONDS"
    db.transform_with_state("processed", events, getattr(spark_processors, name)(), group_by="id", **case)
    rows = []
    live = db.sql(as_json(query))
    live.start(lambda batch: rows.extend(batch["value"].to_pylist()), trigger="available-now").await_termination()
    return rows


@pytest.mark.parametrize("name", CASES)
def test_a_processor_gives_sparks_rows(spark, db, folder, name):
    query = WINDOWED if name == "Restamp" else "SELECT * FROM processed"
    ours = run_in_hitherto(db, folder, name, CASES[name], query)
    assert len(ours) > 2
    assert sorted(ours) == sorted(run_in_spark(spark, folder, name, CASES[name], query))


def test_kafka_is_read_and_written_as_spark_does(spark, db, tmp_path):
    with Broker(tmp_path) as broker:
        for topic in ("input", "ours", "theirs"):
            broker.create_topic(topic, 5)
        producer = Producer({"bootstrap.servers": broker.address})
        for n in range(200):
            headers = [("h", b"1"), ("h", None), ("", b"")][: n % 4]
            value = [None, b"", b"\xff\x00", b"text"][n % 7 % 4]
            producer.produce("input", value, f"key{n}" if n else "", headers=headers, timestamp=1000 * n + 1)
        producer.flush()
        servers = {"kafka.bootstrap.servers": broker.address}

        def read(topic, **options):
            given = {**servers, "subscribe": topic, "includeHeaders": "true", **options}
            arguments = ", ".join(f"`{name}` => '{value}'" for name, value in given.items())
            return spark.read.format("kafka").options(**given).load(), f"read_kafka({arguments})"

        for options in ({}, {"startingTimestamp": 50_001, "endingTimestamp": 190_001}):
            frame, table = read("input", **options)
            assert db.sql(f"SELECT * FROM {table}").dtypes == frame.dtypes
            expected = [tuple(row) for row in frame.selectExpr("to_json(struct(*))").collect()]
            assert sorted(db.sql(as_json(f"SELECT * FROM {table}")).fetchall()) == sorted(expected)

        frame, table = read("input", startingOffsets="earliest")
        frame.select("key", "value", "headers").write.format("kafka").options(**servers, topic="theirs").save()
        live = db.sql(f"SELECT key, value, headers FROM STREAM {table}")
        live.start("kafka", trigger="available-now", options={**servers, "topic": "ours"}).await_termination()
        ours, theirs = (
            db.sql(f"SELECT key, value, headers, partition FROM {read(topic)[1]} ORDER BY key").fetchall()
            for topic in ("ours", "theirs")
        )
        assert len(ours) == 200
        assert ours == theirs
