"""Kills a Delta writer at random moments. Each time, the table must be exactly its last committed version."""

import argparse
import random
import subprocess
import sys
import tempfile
import time

import deltalake
import pyarrow as pa

import hitherto

ROWS = 300


def step(version, rows):
    """The statement that makes a version from the one before, and the rows, by key, that it leaves."""
    first = version * ROWS
    new = dict.fromkeys(range(first, first + ROWS), version)
    source = f"SELECT id AS k, {version} AS v, id % 3 AS p FROM range({first}, {first + ROWS})"
    kind = version % 7
    if kind in (1, 2):
        return f"INSERT INTO t {source}", rows | new
    if kind == 3:
        return "OPTIMIZE t", rows
    if kind == 4:
        return "UPDATE t SET v = v + 1 WHERE k % 2 = 0", {k: v + (k % 2 == 0) for k, v in rows.items()}
    if kind == 5:
        merged = source.replace(f"range({first},", f"range({first - 4 * ROWS},")
        clauses = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        return (
            f"MERGE INTO t USING ({merged}) s ON t.k = s.k {clauses}",
            rows | dict.fromkeys(range(first - 4 * ROWS, first + ROWS), version),
        )
    if kind == 6:
        return "DELETE FROM t WHERE k % 5 = 0", {k: v for k, v in rows.items() if k % 5}
    return f"INSERT OVERWRITE t {source}", new


def latest_version(db):
    return db.sql("DESCRIBE HISTORY t LIMIT 1").fetchall()[0][0]


def write_forever(warehouse):
    db = hitherto.connect(warehouse=warehouse, conf={"spark.databricks.delta.retentionDurationCheck.enabled": False})
    version = latest_version(db)
    while True:
        print(version, flush=True)
        version += 1
        db.sql(step(version, {})[0])
        if version % 50 == 0:
            db.sql("VACUUM t RETAIN 0 HOURS")


def kill_writer(warehouse, delay):
    """Gives the last version that the writer said it had committed."""
    with subprocess.Popen([sys.executable, __file__, "--write", warehouse], stdout=subprocess.PIPE) as writer:
        started = writer.stdout.readline()
        time.sleep(delay)
        assert writer.poll() is None, "The writer stopped by itself."
        writer.kill()
        return int((started + writer.stdout.read()).split()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        write_forever(options.write)
    chance, version, rows, unreported = random.Random(options.seed), 0, {}, 0
    with tempfile.TemporaryDirectory() as warehouse:
        hitherto.connect(warehouse=warehouse).sql(
            "CREATE TABLE t (k BIGINT, v INT, p BIGINT) PARTITIONED BY (p) TBLPROPERTIES (delta.checkpointInterval = 5)"
        )
        for _ in range(options.kills):
            reported = kill_writer(warehouse, chance.uniform(0, 0.06))
            db = hitherto.connect(warehouse=warehouse)
            found = latest_version(db)
            assert found in (reported, reported + 1), (found, reported)
            unreported += found - reported
            while version < found:
                version += 1
                rows = step(version, rows)[1]
            expected = sorted(rows.items())
            assert sorted(map(tuple, db.sql("SELECT k, v FROM t").fetchall())) == expected, version
            table = deltalake.DeltaTable(f"{warehouse}/t")
            read = pa.table(deltalake.QueryBuilder().register("t", table).execute("SELECT k, v FROM t").read_all())
            assert (table.version(), sorted((row["k"], row["v"]) for row in read.to_pylist())) == (version, expected)
    print(f"{options.kills} kills over {version} commits; {unreported} came between a commit and its report.")


if __name__ == "__main__":
    main()
