"""Kills AUTO CDC at random moments. Its target must always show whole batches, and end as if it were undisturbed."""

import os
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import pytest

import hitherto

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/python"))
from cdc_model import MODELS, deliver, random_events, same_rows, statement  # noqa: E402

SHELL = os.environ.get("HITHERTO_SHELL", ROOT / "build/release/hitherto")
KILLS = int(os.environ.get("KILLS", "100"))


@pytest.mark.parametrize("scd_type", [1, 2])
def test_kills_change_nothing(tmp_path, scd_type):
    random, events, ends = Random(scd_type), [], []
    sql = statement(tmp_path / "in", scd_type, options=", maxFilesPerTrigger => 1")
    command = [SHELL, "--warehouse", tmp_path / "warehouse", "--conf", "hitherto.morselRows=64", "-e", sql]
    db = hitherto.connect(warehouse=tmp_path / "warehouse")

    def add_batch():
        batch = random_events(random, 60, 400)
        deliver(tmp_path / "in", batch)
        events.extend(batch)
        ends.append(len(events))

    def run_to_end():
        start = time.monotonic()
        subprocess.run(command, check=True)
        assert same_rows(db.sql("SELECT * EXCEPT (id) FROM t").fetchall(), MODELS[scd_type](events))
        return time.monotonic() - start

    kills = 0
    while kills < KILLS:
        add_batch()
        seconds = run_to_end()
        done = len(ends) - 1
        for _ in range(5):
            add_batch()
            with subprocess.Popen(command) as process:
                time.sleep(random.random() * 1.5 * seconds)
                process.kill()
            assert process.returncode <= 0
            kills += process.returncode < 0
            rows = db.sql("SELECT * EXCEPT (id) FROM t").fetchall()
            assert any(same_rows(rows, MODELS[scd_type](events[:end])) for end in ends[done:])
        run_to_end()
    ledger = list(tmp_path.glob("warehouse/t/_autocdc/*/*.json"))
    assert len(ledger) == 1
