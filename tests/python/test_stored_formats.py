"""What an earlier version stored still opens, whole: tables, views, and the checkpoints of each kind of state.

tests/stored has an archive for each version of the formats. Never change one. Add the next with
`python tests/python/test_stored_formats.py tests/stored/N`.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import hitherto

ARCHIVES = sorted((Path(__file__).resolve().parents[1] / "stored").glob("*.tar.gz"))
ROWS = """SELECT id, concat('key ', id % 3) k, timestamp_seconds(id * 2 + {shift}) ts, int(id * 7 % 11) v,
                 map('a', array(id * 0.5BD)) nested, parse_json(concat('[', id, ']')) doc, TIME '09:30:00.000001' opens
          FROM range({first}, {first} + 20)"""
L, R = (f"STREAM {name} WATERMARK ts DELAY OF INTERVAL 5 SECONDS {name}" for name in "lr")
AGGREGATES = """count(*), sum(v), avg(v * 0.5D), min(k), max(v), last(nested), max_by(k, v), collect_list(v),
    approx_count_distinct(v), median(v), mode(v), percentile_approx(v, 0.5), stddev(v), covar_pop(v, id), bit_or(v),
    collect_set(k), listagg(k), histogram_numeric(v, 3),
    counter_increase(v, ts), ewma(v, ts, INTERVAL 9 SECONDS)"""
QUERIES = {
    "windows": f"SELECT window, {AGGREGATES} FROM {L} GROUP BY window(ts, '25 seconds')",
    "sessions": f"SELECT k, count(*) FROM {L} GROUP BY k, session_window(ts, if(v = 0, '1 second', '7 seconds'))",
    "duplicates": f"SELECT id FROM {L} DROP DUPLICATES (v) WITHIN WATERMARK",
    "running": f"""SELECT id, counter_diff(v) OVER w, sum(v) OVER w, rank() OVER w, time_weighted_avg(v, ts) OVER w
                   FROM {L} WINDOW w AS (PARTITION BY k ORDER BY ts) LIMIT 30""",
    "backward": f"SELECT l.id, r.doc FROM {L} ASOF JOIN {R} MATCH_CONDITION (l.ts >= r.ts) USING (k)",
    "nearest": f"SELECT l.id, r.id FROM {L} ASOF JOIN {R} MATCH_CONDITION (l.ts NEAREST r.ts) USING (v)",
    "processor": "SELECT * FROM counted",
}

# Sequences come out of order, so the second half splits runs of the first, and meets deletes that came early.
AUTO_CDC = """CREATE STREAMING TABLE history FLOW AUTO CDC FROM (SELECT id, k, v, v > 2 AS is_high FROM STREAM l)
    KEYS (k) SEQUENCE BY id * 7 % 41 APPLY AS DELETE WHEN id % 6 = 0 STORED AS SCD TYPE 2 TRACK HISTORY ON (is_high)"""


class Counter:
    def init(self, handle):
        self.handle = handle
        self.seen = handle.getMapState("seen", "v INT", "n INT")

    def handleInputRows(self, key, rows, timerValues):
        for row in rows:
            self.seen.updateValue((row.v,), ((self.seen.getValue((row.v,)) or (0,))[0] + 1,))
            self.handle.registerTimer(row.id * 2000)
        return []

    def handleExpiredTimer(self, key, timerValues, expiredTimerInfo):
        yield key[0], sum(count for (count,) in self.seen.values())


def connect(folder):
    return hitherto.connect(warehouse=folder / "warehouse", conf={"spark.sql.session.timeZone": "UTC"})


def run_queries(db, folder):
    db.transform_with_state(
        "counted",
        f"SELECT id, k, ts, v FROM {L}",
        Counter(),
        group_by="k",
        output_schema="k STRING, n INT",
        time_mode="EventTime",
    )
    db.sql(AUTO_CDC)
    results = {"history": db.sql("FROM history ORDER BY k, __START_AT").fetchall()}
    for name, sql in QUERIES.items():
        batches = []
        result = db.sql(f"SELECT CAST(struct(*) AS STRING) FROM ({sql})")
        result.start(batches.append, checkpoint=folder / name, trigger="available-now").await_termination()
        results[name] = sorted(row for batch in batches for row in batch[0].to_pylist())
    return results


def store_first_half(folder):
    with connect(folder) as db:
        db.sql(f"CREATE TABLE l AS {ROWS.format(first=0, shift=0)}")
        db.sql(f"CREATE TABLE r TBLPROPERTIES ('delta.checkpointInterval' = 1) AS {ROWS.format(first=-20, shift=1)}")
        db.sql(f"INSERT INTO r {ROWS.format(first=0, shift=1)}")
        db.sql("CREATE SCHEMA reports")
        db.sql("CREATE VIEW reports.odd AS SELECT id, doc FROM default.l WHERE id % 2 = 1")
        run_queries(db, folder)


def run_second_half(folder):
    with connect(folder) as db:
        for name, shift in (("l", 0), ("r", 1)):
            db.sql(f"INSERT INTO {name} {ROWS.format(first=20, shift=shift)}")
        tables = {
            name: db.sql(f"FROM {name} ORDER BY id").fetchall() for name in ("l", "r VERSION AS OF 1", "reports.odd")
        }
        return tables | run_queries(db, folder)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_stored_work_goes_on_as_new_work_does(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path / "old")
    store_first_half(tmp_path / "new")
    expected = run_second_half(tmp_path / "new")
    assert all(expected.values())
    assert run_second_half(tmp_path / "old") == expected


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        store_first_half(Path(scratch))
        shutil.make_archive(sys.argv[1], "gztar", scratch)
