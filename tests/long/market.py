"""Trades and quotes that flow into Kafka, and shells that run queries over them."""

import itertools
import os
import random
import subprocess
import threading
import time
from pathlib import Path

from confluent_kafka import Producer

SHELL = os.environ.get("HITHERTO_SHELL", Path(__file__).resolve().parents[2] / "build/release/hitherto")
SCHEMA = "id BIGINT, symbol STRING, micros BIGINT, price INT"
PARTITIONS = 2
TICK_SECONDS = 0.01


def events(broker, topic, *, stream=True):
    table = f"read_kafka(bootstrapServers => '{broker.address}', subscribe => '{topic}', startingOffsets => 'earliest')"
    parsed = f"SELECT from_json(string(value), '{SCHEMA}') AS e FROM {'STREAM ' * stream}{table}"
    rows = f"(SELECT e.id, e.symbol, timestamp_micros(e.micros) AS ts, e.price FROM ({parsed}))"
    return f"{rows} WATERMARK ts DELAY OF INTERVAL 1 SECOND"


def joined(broker, **options):
    return f"""SELECT to_json(struct(t.id, q.id AS quote, t.price - q.price AS slip)) AS value
        FROM {events(broker, "trades", **options)} t LEFT ASOF JOIN {events(broker, "quotes", **options)} q
        MATCH_CONDITION (t.ts >= q.ts) ON t.symbol = q.symbol WHERE t.id >= 0"""


def windowed(broker, **options):
    return f"""SELECT to_json(struct(symbol, window.start, count(*) AS n, sum(price) AS total)) AS value
        FROM {events(broker, "trades", **options)} GROUP BY symbol, window(ts, '2 seconds') HAVING min(id) >= 0"""


def start_shell(broker, sql, topic, folder, *arguments):
    """Exactly once, into `topic`."""
    options = {"kafka.bootstrap.servers": broker.address, "topic": topic, "kafka.transactional.id": topic}
    command = [SHELL, "-e", sql, "--sink", "kafka", "--checkpoint", folder / topic, *arguments]
    command += [part for name, value in options.items() for part in ("--option", f"{name}={value}")]
    with (folder / f"{topic}.log").open("ab") as log:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


class Market(threading.Thread):
    """Sends `rate` trades and as many quotes each second, up to half a second out of order, until it is closed."""

    def __init__(self, broker, rate):
        super().__init__(daemon=True)
        self.topics = [broker.create_topic(name, PARTITIONS) for name in ("trades", "quotes")]
        settings = {"enable.idempotence": True, "reconnect.backoff.max.ms": 500, "log_level": 0}
        settings["queue.buffering.max.messages"] = 10**6
        self.producer = Producer({"bootstrap.servers": broker.address, **settings})
        self.rate, self.sent = rate, 0
        self.closing = threading.Event()

    def send(self, topic, partition, number, symbol, micros, price):
        record = f'{{"id":{number},"symbol":"S{symbol}","micros":{micros},"price":{price}}}'
        self.producer.produce(topic, record, partition=partition)

    def run(self):
        chance, start = random.Random(1), time.monotonic()
        for tick in itertools.count(1):
            if self.closing.wait(start + tick * TICK_SECONDS - time.monotonic()):
                return
            self.producer.poll(0)
            for number in range(self.sent, int(tick * TICK_SECONDS * self.rate)):
                micros = 10**15 + number * 10**6 // self.rate
                for topic in self.topics:
                    symbol = chance.randrange(500)
                    late = chance.randrange(500_000)
                    self.send(topic, symbol % PARTITIONS, number, symbol, micros - late, chance.randrange(1000))
                self.sent = number + 1

    def close(self):
        """Ends with rows from the far future, which move every watermark past all the others."""
        self.closing.set()
        self.join()
        for topic, partition in itertools.product(self.topics, range(PARTITIONS)):
            self.send(topic, partition, -1, "none", 2 * 10**15, 0)
        assert self.producer.flush(60) == 0
