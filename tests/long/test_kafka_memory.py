"""Memory over ten minutes of an as-of join and a windowed aggregation, from Kafka to Kafka."""

import re
import signal
import time
from pathlib import Path
from statistics import median

from kafka_broker import Broker
from market import Market, joined, start_shell, windowed

import hitherto

MINUTES = 10
RATE = 5000


def resident_megabytes(process):
    assert process.poll() is None
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) / 1024


def measure_a_minute(shells):
    samples = []
    for _ in range(60):
        time.sleep(1)
        samples.append([resident_megabytes(shell) for shell in shells])
    return [round(median(each), 1) for each in zip(*samples, strict=True)]


def test_memory_stays_flat(tmp_path):
    with Broker(tmp_path) as broker:
        market = Market(broker, RATE)
        market.start()
        queries = {"joined": joined(broker), "windowed": windowed(broker)}
        shells = [start_shell(broker, sql, broker.create_topic(name), tmp_path) for name, sql in queries.items()]
        try:
            minutes = [measure_a_minute(shells) for _ in range(MINUTES)]
        finally:
            for shell in shells:
                shell.send_signal(signal.SIGINT)
                shell.wait()
        market.close()
        db = hitherto.connect()
        for name, sizes in zip(queries, zip(*minutes, strict=True), strict=True):
            table = f"read_kafka(bootstrapServers => '{broker.address}', subscribe => '{name}')"
            [(rows,)] = db.sql(f"SELECT count(*) FROM {table}").fetchall()
            print(f"{name}: {rows} rows; megabytes in each minute: {sizes}")
            assert rows > 0.9 * (market.sent if name == "joined" else MINUTES * 30 * 500)
            assert max(sizes[-3:]) <= max(sizes[1:4]) * 1.1 + 2
