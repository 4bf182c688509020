"""Spark's own pipelines command, against the server."""

import os
import subprocess
import sys

SQL = """
CREATE STREAMING TABLE history;
CREATE FLOW keep_history AS AUTO CDC INTO history FROM STREAM changes KEYS (id)
  APPLY AS DELETE WHEN op = 'delete' SEQUENCE BY seq COLUMNS * EXCEPT (op, seq) STORED AS SCD TYPE 2;
CREATE MATERIALIZED VIEW cities AS SELECT city, count(*) AS n FROM latest GROUP BY city;
"""

PYTHON = """
from pyspark import pipelines as dp
from pyspark.sql import SparkSession, functions as F

spark = SparkSession.active()

@dp.table(comment="As they came")
def changes():
    return spark.readStream.schema("id int, city string, op string, seq int").json({inbox!r})

dp.create_streaming_table("latest")
dp.create_auto_cdc_flow(target="latest", source="changes", keys=["id"], sequence_by=F.col("seq"),
                        apply_as_deletes=F.expr("op = 'delete'"), except_column_list=["op", "seq"])

@dp.materialized_view
def loud():
    latest = spark.read.table("latest")
    return latest.select(F.upper("city").alias("city"))
"""


def test_run_with_auto_cdc(server, folder):
    inbox = folder / "inbox"
    inbox.mkdir()
    (folder / "definitions").mkdir()
    (folder / "definitions/a.sql").write_text(SQL)
    (folder / "definitions/b.py").write_text(PYTHON.format(inbox=str(inbox)))
    specification = (
        f"name: people\nstorage: {(folder / 'state').as_uri()}\nlibraries:\n  - glob:\n      include: definitions/**\n"
    )
    (folder / "spark-pipeline.yml").write_text(specification)

    def run(name, *changes):
        lines = [f'{{"id": {key}, "city": "{city}", "op": "{op}", "seq": {seq}}}\n' for key, city, op, seq in changes]
        (inbox / name).write_text("".join(lines))
        # `spark-pipelines run --remote URL` starts a JVM only to run this.
        command = [sys.executable, "-m", "pyspark.pipelines.cli", "run"]
        remote = {**os.environ, "SPARK_REMOTE": f"sc://localhost:{server.port}"}
        done = subprocess.run(command, cwd=folder, env=remote, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr[-2000:]
        assert "Flow cities has COMPLETED" in done.stdout

    run("1.json", (1, "Oslo", "insert", 1), (2, "Rome", "insert", 2))
    run("2.json", (1, "Lima", "update", 4), (2, "Rome", "delete", 3))
    spark = server.session()
    assert spark.table("cities").collect() == [("Lima", 1)]
    assert spark.table("loud").collect() == [("LIMA",)]
    assert sorted(spark.table("history").collect()) == [(1, "Lima", 4, None), (1, "Oslo", 1, 4), (2, "Rome", 2, 3)]
