"""The Kafka source and sink, against a real broker."""

import json
import os
import re
import subprocess
from datetime import datetime, timezone
from pathlib import Path

import confluent_kafka
import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import NewPartitions
from connect_server import SHELL, Server
from helpers import error_from, wait_until
from kafka_broker import PASSWORD, USER, free_ports

import hitherto

pytestmark = pytest.mark.filterwarnings("ignore::hitherto.StreamWarning")

TRIGGERS = ["real-time", "20 milliseconds"]
TEXT = "CAST(value AS STRING) AS value"


class Kafka:
    """Topics of one test's own, and short ways to use them."""

    def __init__(self, broker, db, prefix):
        self.broker, self.db, self.prefix = broker, db, prefix
        self.servers = {"kafka.bootstrap.servers": broker.address}
        self.producer = Producer({"bootstrap.servers": broker.address, "linger.ms": 0, "log_level": 0})

    def topic(self, name="in", partitions=1):
        return self.broker.create_topic(f"{self.prefix}.{name}", partitions)

    def send(self, topic, values, partition=0, **fields):
        for value in values:
            self.producer.produce(topic, str(value), partition=partition, **fields)
        assert self.producer.flush(30) == 0

    def table(self, topic=None, **options):
        given = {**self.servers, **({"subscribe": topic} if topic else {}), **options}
        quoted = {name: str(value).replace("\\", "\\\\").replace("'", "\\'") for name, value in given.items()}
        return "read_kafka(" + ", ".join(f"`{name}` => '{value}'" for name, value in quoted.items()) + ")"

    def values(self, topic=None, **options):
        return [int(value) for (value,) in self.db.sql(f"SELECT {TEXT} FROM {self.table(topic, **options)}").fetchall()]

    def stream(self, topic=None, **options):
        return self.db.sql(
            f"SELECT {TEXT} FROM STREAM {self.table(topic, **{'startingOffsets': 'earliest'} | options)}"
        )

    def delete_before(self, topic, offset):
        for done in self.broker.admin.delete_records([TopicPartition(topic, 0, offset)]).values():
            done.result()


class Numbers(list):
    def __call__(self, batch):
        self.extend(map(int, batch["value"].to_pylist()))


@pytest.fixture
def kafka(broker, db, request):
    return Kafka(broker, db, re.sub(r"\W", "-", request.node.name)[5:])


def test_a_batch_read_has_sparks_columns(kafka, db):
    topic = kafka.topic(partitions=2)
    kafka.producer.produce(topic, b"\xff", b"", partition=1, timestamp=1500, headers=[("a", b"1"), ("a", None)])
    kafka.producer.produce(topic, None, None, partition=0, timestamp=2000)
    kafka.producer.flush()
    times = [datetime.fromtimestamp(seconds, timezone.utc) for seconds in (2, 1.5)]
    assert db.sql(f"SELECT * FROM {kafka.table(topic, includeHeaders=True)}").fetchall() == [
        (None, None, topic, 0, 0, times[0], 0, None),
        (b"", b"\xff", topic, 1, 0, times[1], 0, [{"key": "a", "value": b"1"}, {"key": "a", "value": None}]),
    ]
    db.sql(f"""CREATE TEMP VIEW v USING kafka
        OPTIONS (kafka.bootstrap.servers '{kafka.broker.address}', subscribe '{topic}')""")
    assert " ".join(db.sql("FROM v").columns) == "key value topic partition offset timestamp timestampType"
    assert db.sql("SELECT count(*) FROM v").fetchall() == [(2,)]


def test_options_choose_partitions_and_offsets(kafka):
    first, second = kafka.topic("a", 2), kafka.topic("b")
    for n in range(5):
        kafka.send(first, [n], timestamp=1000 * (n + 1))
        kafka.send(first, [10 + n], partition=1, timestamp=1000 * (n + 2))
    kafka.send(second, [20])
    assert kafka.values(f"{second}, {first}") == [0, 1, 2, 3, 4, 10, 11, 12, 13, 14, 20]
    assert kafka.values(subscribePattern=f"{kafka.prefix}\\.[b-z]") == [20]
    assert kafka.values(subscribePattern=kafka.prefix) == []
    assert kafka.values(assign=json.dumps({first: [1]})) == [10, 11, 12, 13, 14]
    starts, ends = json.dumps({first: {"0": 3, "1": -2}}), json.dumps({first: {"0": -1, "1": 2}})
    assert kafka.values(first, startingOffsets=starts, endingOffsets=ends) == [3, 4, 10, 11]
    assert kafka.values(first, startingTimestamp=3500, endingTimestamp=6000) == [3, 4, 12, 13]
    assert kafka.values(first, startingOffsetsByTimestamp=json.dumps({first: {"0": 5000, "1": 6000}})) == [4, 14]
    assert "as late as" in str(error_from(lambda: kafka.values(first, startingTimestamp=6000)))
    assert kafka.values(first, startingTimestamp=6000, startingOffsetsByTimestampStrategy="latest") == [14]
    assert "lacks" in str(error_from(lambda: kafka.values(first, startingOffsets=json.dumps({first: {"0": 0}}))))
    assert "no topic" in str(error_from(lambda: kafka.values(f"{kafka.prefix}.absent")))


@pytest.mark.parametrize(
    "options",
    [
        {"assign": '{"t": [0]}'},
        {"subscribe": "a b"},
        {"startingOffsets": "soon"},
        {"startingOffsets": '{"t": {"0": -3}}'},
        {"startingOffsets": "latest"},
        {"failOnDataLoss": "maybe"},
        {"subscribes": "t"},
        {"kafka.auto.offset.reset": "latest"},
        {"kafka.no.such.setting": "1"},
        {"kafka.security.protocol": "hunter2"},
        {"kafka.sasl.jaas.config": 'PlainLoginModule required username="u" password="hunter2'},
        {"kafka.ssl.truststore.location": "trust.jks", "kafka.ssl.truststore.password": "hunter2"},
    ],
)
def test_bad_options_are_refused_without_showing_secrets(kafka, options):
    error = error_from(lambda: kafka.values("t", **options))
    assert error.error_class == "INVALID_ARGUMENT"
    assert "hunter2" not in str(error)


def test_a_backlog_is_read_whole_and_in_order(kafka, db):
    """It is larger than librdkafka's queue, compressed, and has aborted records and gaps between its offsets."""
    topic = kafka.topic()
    writer = Producer(
        {**{"bootstrap.servers": kafka.broker.address}, "transactional.id": topic, "compression.type": "lz4"}
    )
    writer.init_transactions()
    kept = []
    for part in range(6):
        numbers = range(part * 50_000, part * 50_000 + (49_000 if part % 3 else 4096))
        writer.begin_transaction()
        for n in numbers:
            writer.produce(topic, str(n))
        writer.flush()
        writer.abort_transaction() if part == 2 else writer.commit_transaction()
        kept += [] if part == 2 else numbers
    wait_until(lambda: kafka.values(topic) == kept)
    assert db.sql(f"SELECT offset FROM {kafka.table(topic)} LIMIT 2").fetchall() == [(0,), (1,)]
    for trigger in TRIGGERS:
        with kafka.stream(topic, maxOffsetsPerTrigger=4097 * 8).start(seen := Numbers(), trigger=trigger) as query:
            query.process_all_available()
        assert seen == kept


@pytest.mark.parametrize("trigger", TRIGGERS)
def test_a_stream_starts_at_the_end_and_finds_new_partitions(kafka, trigger, tmp_path):
    topic = kafka.topic()
    kafka.send(topic, [0])
    live = kafka.stream(subscribePattern=f"{kafka.prefix}\\..*", startingOffsets="latest")
    with live.start(seen := Numbers(), checkpoint=tmp_path, trigger=trigger):
        kafka.send(topic, [1])
        kafka.broker.admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
        wait_until(lambda: len(kafka.producer.list_topics(topic).topics[topic].partitions) == 2)
        kafka.send(topic, [2], partition=1)
        kafka.send(kafka.topic("added"), [3])
        wait_until(lambda: sorted(seen) == [1, 2, 3])
    kafka.send(topic, [4], partition=1)
    kafka.send(kafka.topic("later"), [5])
    with live.start(seen, checkpoint=tmp_path, trigger=trigger) as query:
        query.process_all_available()
    assert sorted(seen) == [1, 2, 3, 4, 5]


def test_a_trigger_takes_a_share_of_each_partition(kafka):
    topic = kafka.topic(partitions=2)
    kafka.send(topic, range(30))
    kafka.send(topic, range(100, 110), partition=1)
    query = kafka.stream(topic, maxOffsetsPerTrigger=20).start(seen := Numbers(), trigger="available-now")
    query.await_termination()
    assert [report["numInputRows"] for report in query.recent_progress] == [20, 20]
    assert sorted(seen[:20]) == [*range(15), *range(100, 105)]


@pytest.mark.parametrize("trigger", TRIGGERS)
def test_the_backlog_of_a_slower_partition_is_not_late(kafka, db, trigger):
    topic = kafka.topic(partitions=2)
    kafka.send(topic, range(10, 20_000, 1000))
    kafka.send(topic, range(1, 20_000), partition=1)
    live = db.sql(f"""SELECT count(*) AS value FROM STREAM {kafka.table(topic, startingOffsets="earliest")}
        WATERMARK timestamp_seconds(int(string(value))) AS ts DELAY OF INTERVAL 1 SECOND
        GROUP BY window(ts, '1000 seconds')""")
    with live.start(counts := Numbers(), trigger=trigger) as query:
        query.process_all_available()
    assert counts == [1000] + [1001] * 18


@pytest.mark.parametrize("trigger", TRIGGERS)
def test_lost_records_fail_the_query_or_are_warned_of(kafka, trigger, tmp_path):
    topic = kafka.topic()
    kafka.send(topic, [0, 1])
    kafka.stream(topic).start(seen := Numbers(), checkpoint=tmp_path, trigger="available-now").await_termination()
    kafka.send(topic, [2, 3, 4])
    kafka.delete_before(topic, 4)

    def go_on(**options):
        with kafka.stream(topic, **options).start(seen, checkpoint=tmp_path, trigger=trigger) as query:
            query.process_all_available()

    assert error_from(go_on).error_class == "KAFKA_DATA_LOSS"
    with pytest.warns(hitherto.StreamWarning, match="from offset 2 on may be lost"):
        go_on(failOnDataLoss=False)
    assert seen == [0, 1, 4]

    strict = kafka.stream(topic).start(Numbers(), trigger=trigger)
    with kafka.stream(topic, failOnDataLoss=False).start(seen, checkpoint=tmp_path, trigger=trigger) as lenient:
        kafka.broker.admin.delete_topics([topic])[topic].result()
        assert error_from(lambda: strict.await_termination(60)).error_class == "KAFKA_DATA_LOSS"
        lenient.process_all_available()
        kafka.topic()
        kafka = Kafka(kafka.broker, kafka.db, kafka.prefix)
        kafka.send(topic, [5])
        wait_until(lambda: seen == [0, 1, 4, 5])


def test_the_sink_takes_sparks_columns(kafka, db):
    source, even, odd = kafka.topic(), kafka.topic("0", 3), kafka.topic("1", 3)
    kafka.send(source, range(4))
    live = db.sql(f"""
        SELECT concat('{kafka.prefix}.', n % 2) AS topic, if(n = 0, NULL, '') AS key, if(n = 1, NULL, value) AS value,
               2 - n % 2 AS partition, if(n = 2, array(struct('h' AS key, value)), NULL) AS headers, n AS ignored
        FROM (SELECT value, int(string(value)) AS n FROM STREAM {kafka.table(source, startingOffsets="earliest")})""")
    live.start("kafka", trigger="available-now", options=kafka.servers).await_termination()
    written = kafka.table(f"{even},{odd}", includeHeaders=True)
    assert db.sql(f"SELECT key, value, partition, headers FROM {written}").fetchall() == [
        (None, b"0", 2, None),
        (b"", b"2", 2, [{"key": "h", "value": b"2"}]),
        (b"", None, 1, None),
        (b"", b"3", 1, None),
    ]


@pytest.mark.parametrize(
    ("columns", "error_class"),
    [
        ("key, topic", "INVALID_ARGUMENT"),
        ("value", "INVALID_ARGUMENT"),
        ("offset AS value, topic", "INVALID_ARGUMENT"),
        ("value, string(NULL) AS topic", "KAFKA_NULL_TOPIC_IN_DATA"),
        ("value, topic, 7 AS partition", "KAFKA_ERROR"),
        ("repeat('x', 2000000) AS value, topic", "KAFKA_ERROR"),
    ],
)
def test_a_row_that_kafka_cannot_take_fails_the_query(kafka, db, columns, error_class):
    topic = kafka.topic()
    kafka.send(topic, [0])
    live = db.sql(f"SELECT {columns} FROM STREAM {kafka.table(topic, startingOffsets='earliest')}")
    error = error_from(lambda: live.start("kafka", trigger="available-now", options=kafka.servers).await_termination())
    assert error.error_class == error_class
    assert kafka.values(topic) == [0]


def test_the_sink_keeps_order_while_its_queue_is_full(kafka):
    source, target = kafka.topic(), kafka.topic("out")
    kafka.send(source, range(20_000))
    options = {**kafka.servers, "topic": target, "kafka.queue.buffering.max.messages": 700}
    kafka.stream(source).start("kafka", trigger="available-now", options=options).await_termination()
    assert kafka.values(target) == list(range(20_000))


def test_a_commit_that_the_checkpoint_did_not_hear_of_is_not_repeated(kafka, tmp_path):
    source, target = kafka.topic(), kafka.topic("out")
    options = {**kafka.servers, "topic": target, "kafka.transactional.id": target}

    def run(numbers):
        kafka.send(source, numbers)
        kafka.stream(source).start("kafka", "append", tmp_path, "available-now", options).await_termination()

    run(range(10_000))
    before = {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    run(range(10_000, 10_005))
    for path, contents in before.items():  # the newer checkpoint is pending while the older is there
        path.write_bytes(contents)
    run(range(10_005, 10_010))
    wait_until(lambda: len(kafka.values(target)) >= 10_010)
    assert kafka.values(target) == list(range(10_010))


def login(mechanism, password):
    module = "plain.PlainLoginModule" if mechanism == "PLAIN" else "scram.ScramLoginModule"
    entry = f'org.apache.kafka.common.security.{module} required username="{USER}"\n password={json.dumps(password)};'
    return {
        "kafka.security.protocol": "SASL_PLAINTEXT",
        "kafka.sasl.mechanism": mechanism,
        "kafka.sasl.jaas.config": entry,
    }


def test_scram_works_or_asks_for_a_newer_librdkafka(kafka):
    topic = kafka.topic()
    kafka.send(topic, [42])
    secured = {"kafka.bootstrap.servers": kafka.broker.sasl_address, **login("SCRAM-SHA-256", PASSWORD)}
    command = [SHELL, "--format", "csv", "-e", f"SELECT {TEXT} FROM {kafka.table(topic, **secured)}"]
    [recent] = Path(confluent_kafka.__file__).parents[1].glob("confluent_kafka.libs/librdkafka*")
    upgraded = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "LD_PRELOAD": str(recent)})
    assert (upgraded.stdout, upgraded.stderr) == ("value\n42\n", "")
    installed = subprocess.run(command, capture_output=True, text=True)
    assert installed.stdout == upgraded.stdout or "needs librdkafka 2.6.1" in installed.stderr


def test_a_jaas_login_is_used_and_never_shown(kafka, db, tmp_path):
    source, target = kafka.topic(), kafka.topic("out")
    kafka.send(source, [1])
    secured = {"kafka.bootstrap.servers": kafka.broker.sasl_address, **login("PLAIN", PASSWORD)}
    query = kafka.stream(source, **secured).start(
        "kafka", "append", tmp_path, "available-now", {**secured, "topic": target}
    )
    query.await_termination()
    assert kafka.values(target) == [1]
    table = kafka.table(source, **secured)
    db.sql(f"CREATE TEMP VIEW v AS SELECT * FROM {table}")
    shown = [
        query.recent_progress,
        query.status,
        [path.read_bytes() for path in tmp_path.glob("*/*")],
        db.sql(f"EXPLAIN SELECT * FROM {table}").fetchall(),
        db.sql("DESCRIBE EXTENDED v").fetchall(),
        str(error_from(lambda: db.sql(f"SELECT * FROM {table} WHERE misspelt"))),
        str(error_from(lambda: db.sql(f"SELECT * FROM {table.replace('config` =>', 'config`')}"))),
    ]
    assert "sesame" not in repr(shown)
    error = error_from(lambda: kafka.values(source, **secured | login("PLAIN", "hunter2")))
    assert (error.error_class, "hunter2" in str(error), "uthentication" in str(error)) == ("KAFKA_ERROR", False, True)


def test_tls_checks_the_brokers_certificate(kafka):
    topic = kafka.topic()
    kafka.send(topic, [1])
    tls = {"kafka.bootstrap.servers": kafka.broker.tls_address, "kafka.security.protocol": "SSL"}
    trusted = {"kafka.ssl.truststore.location": kafka.broker.certificate, "kafka.ssl.truststore.type": "PEM"}
    assert kafka.values(topic, **tls, **trusted) == [1]
    assert kafka.values(
        topic, **tls, **{"kafka.ssl.truststore.certificates": kafka.broker.certificate.read_text()}
    ) == [1]
    assert "certificate" in str(
        error_from(lambda: kafka.values(topic, **tls, **{"kafka.default.api.timeout.ms": 2000}))
    )


def test_an_unreachable_broker_is_an_error(kafka):
    nobody = {"kafka.bootstrap.servers": f"127.0.0.1:{free_ports(1)[0]}", "kafka.default.api.timeout.ms": 200}
    for action in (
        lambda: kafka.values("t", **nobody),
        lambda: kafka.stream("t", **nobody).start(Numbers()),
        lambda: kafka.stream(kafka.topic()).start("kafka", options={**nobody, "topic": "t"}),
    ):
        error = error_from(action)
        assert (error.error_class, "refused" in str(error)) == ("KAFKA_ERROR", True)


def test_queries_outlast_a_restart_of_the_broker_unless_told_not_to_wait(kafka, tmp_path):
    source = kafka.topic()
    targets = [kafka.topic(name) for name in ("plain", "transactional")]
    settings = [{"topic": targets[0]}, {"topic": targets[1], "kafka.transactional.id": source}]
    queries = [kafka.stream(source).start("kafka", options=kafka.servers | options) for options in settings]
    impatient = [
        kafka.stream(source, **{"kafkaConsumer.pollTimeoutMs": 1000}).start(Numbers(), trigger=trigger)
        for trigger in TRIGGERS
    ]
    kafka.send(source, range(1000))
    wait_until(lambda: kafka.values(targets[0]))
    kafka.broker.kill()
    try:
        errors = [error_from(lambda query=query: query.await_termination(60)).error_class for query in impatient]
    finally:
        kafka.broker.start()
    assert errors == ["KAFKA_ERROR"] * 2
    kafka.send(source, range(1000, 2000))
    for query, target in zip(queries, targets, strict=True):
        query.process_all_available()
        query.stop()
        wait_until(lambda target=target: len(kafka.values(target)) >= 2000)
        assert kafka.values(target) == list(range(2000))


def test_a_server_reaches_only_the_brokers_that_its_operator_names(kafka):
    topic = kafka.topic()
    kafka.send(topic, [1])
    alias = kafka.broker.address.replace("127.0.0.1", "localhost")
    count = f"SELECT count(*) FROM {kafka.table(topic, **{'kafka.bootstrap.servers': alias})}"
    with Server("--allow-broker", alias) as server, pytest.raises(Exception, match=r"ACCESS_DENIED.*127\.0\.0\.1"):
        server.session().sql(count).collect()  # the broker advertises its other name
    with Server("--allow-broker", f"{alias},{kafka.broker.address}") as server:
        assert server.session().sql(count).collect()[0][0] == 1
