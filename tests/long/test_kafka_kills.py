"""Exactly-once output through kill -9 and a restart of the broker."""

import random
import signal
import time
from collections import Counter

from kafka_broker import Broker
from market import Market, events, joined, start_shell, windowed

import hitherto

KILLS = 100
OFTEN = ["--trigger", "real-time 100 milliseconds"]


def totals(broker, **options):
    return f"""SELECT symbol AS key, to_json(struct(count(*) AS n, sum(price) AS total, max(id) AS last)) AS value
        FROM {events(broker, "trades", **options)} GROUP BY symbol"""


def appended(broker, **options):
    return f"{joined(broker, **options)} UNION ALL {windowed(broker, **options)}"


def start_queries(broker, folder, run, trigger):
    return [
        start_shell(broker, appended(broker), f"{run}-rows", folder, *trigger),
        start_shell(broker, totals(broker), f"{run}-totals", folder, "--output-mode", "update", *trigger),
    ]


def checkpoints(folder):
    return [set((folder / topic).glob("*/*")) for topic in ("killed-rows", "killed-totals")]


def wait_for_progress(shells, folder, before):
    deadline = time.monotonic() + 120
    while not all(now - earlier for now, earlier in zip(checkpoints(folder), before, strict=True)):
        assert all(shell.poll() is None for shell in shells), [path.read_text() for path in folder.glob("killed*.log")]
        assert time.monotonic() < deadline
        time.sleep(0.02)


def finish(broker, folder, run):
    for shell in start_queries(broker, folder, run, ["--trigger", "available-now"]):
        assert shell.wait(300) == 0, [path.read_text() for path in folder.glob(f"{run}*.log")]


def kill_again_and_again(broker, folder):
    """A third of the kills may come while a query starts, and the rest come once it is under way."""
    chance = random.Random(2)
    for kill in range(KILLS):
        before = checkpoints(folder)
        shells = start_queries(broker, folder, "killed", OFTEN)
        try:
            if kill % 3:
                wait_for_progress(shells, folder, before)
            if kill == KILLS // 2:
                broker.kill()
                broker.start()
                for _ in range(3):
                    wait_for_progress(shells, folder, checkpoints(folder))
        finally:
            for shell in shells:
                time.sleep(chance.uniform(0, 0.6))
                shell.kill()
        for shell in shells:
            assert shell.wait() == -signal.SIGKILL, [path.read_text() for path in folder.glob("killed*.log")]


def test_output_is_that_of_an_uninterrupted_run(tmp_path):
    db = hitherto.connect()
    with Broker(tmp_path) as broker:
        for topic in ("killed-rows", "killed-totals", "calm-rows", "calm-totals"):
            broker.create_topic(topic, 3)
        market = Market(broker, rate=1000)
        market.start()
        kill_again_and_again(broker, tmp_path)
        market.close()
        finish(broker, tmp_path, "killed")
        finish(broker, tmp_path, "calm")
        time.sleep(2)  # a commit reaches the partitions just after it is acknowledged

        def read(topic, columns):
            table = f"read_kafka(bootstrapServers => '{broker.address}', subscribe => '{topic}')"
            return db.sql(f"SELECT {columns} FROM {table}").fetchall()

        rows = Counter(read("killed-rows", "string(value)"))
        final = dict(read("killed-totals", "string(key), string(value)"))
        print(f"{rows.total()} rows and {len(final)} totals after {KILLS} kills")
        assert rows.total() > market.sent
        assert rows == Counter(read("calm-rows", "string(value)"))
        assert rows == Counter(db.sql(appended(broker, stream=False)).fetchall())
        assert final == dict(read("calm-totals", "string(key), string(value)"))
        assert final == dict(db.sql(totals(broker, stream=False)).fetchall())
