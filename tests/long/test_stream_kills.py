"""Kills a stream from files to Delta at random moments. Its table must end up as if it had never been disturbed."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

import hitherto

SHELL = os.environ.get("HITHERTO_SHELL", Path(__file__).resolve().parents[2] / "build/release/hitherto")
KILLS = 100
SECONDS_PER_FILE = 50

TRADES, QUOTES = (
    f"""STREAM read_files('{name}', format => 'json', schema => 'sym INT, t BIGINT, v BIGINT')
        WATERMARK timestamp_seconds(t) AS ts DELAY OF INTERVAL 1 MINUTE {name}"""
    for name in ("trades", "quotes")
)
QUERIES = {
    "append": f"""SELECT trades.*, quotes.v AS bid FROM {TRADES} LEFT ASOF JOIN {QUOTES}
                  MATCH_CONDITION (trades.ts >= quotes.ts) ON trades.sym = quotes.sym""",
    "complete": f"SELECT sym, count(*) AS n, sum(v) AS total FROM {TRADES} GROUP BY sym",
}


def add_files(folder, number, chance):
    for name in ("trades", "quotes"):
        times = chance.sample(range(number * SECONDS_PER_FILE, (number + 1) * SECONDS_PER_FILE), 40)
        rows = [{"sym": chance.randrange(7), "t": time, "v": chance.randrange(1000)} for time in times]
        (folder / name / ".new").write_text("".join(json.dumps(row) + "\n" for row in rows))
        (folder / name / ".new").rename(folder / name / f"{number:06}.json")


def count_commits(folder):
    return len(list(folder.glob("killed/_delta_log/*.json")))


def start(folder, mode, run, trigger):
    flags = ["--output-mode", mode, "--trigger", trigger, "--checkpoint", f"{run}-state"]
    command = [SHELL, *flags, "--sink", "delta", "--option", f"path={run}", "-e", QUERIES[mode]]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("mode", QUERIES)
def test_kills_change_nothing(tmp_path, mode):
    chance, files = random.Random(7), 0
    (tmp_path / "trades").mkdir()
    (tmp_path / "quotes").mkdir()
    for _ in range(KILLS):
        process = start(tmp_path, mode, "killed", chance.choice(["real-time 5 milliseconds", "5 milliseconds"]))
        # Most kills come while it is busy committing, and the rest while it may still be starting.
        wanted, more_files = count_commits(tmp_path) + chance.choice([0, 1, 1, 2]), chance.randrange(1, 4)
        while more_files > 0 and process.poll() is None:
            add_files(tmp_path, files, chance)
            files += 1
            time.sleep(chance.uniform(0, 0.03))
            more_files -= count_commits(tmp_path) >= wanted
        process.kill()
        assert (process.communicate()[1], process.returncode) == ("", -signal.SIGKILL)

    db = hitherto.connect()
    tables = []
    for run in ("killed", "undisturbed"):
        process = start(tmp_path, mode, run, "available-now")
        assert (process.communicate()[1], process.returncode) == ("", 0)
        tables.append(sorted(db.sql(f"SELECT * FROM delta.`{tmp_path / run}`").fetchall(), key=repr))
    assert tables[0] == tables[1]
    assert len(tables[0]) >= (40 * (files - 3) if mode == "append" else 7)
