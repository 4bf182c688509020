"""Spark's own JDBC driver, which ships inside PySpark."""

import subprocess
from pathlib import Path

import pyspark

OPENED = ["java.nio", "sun.util.calendar"]
EXPECTED = """\
values: [1, 9.50, [a, null], {"k":1}, [2], [1], 2020-01-02]
type: DECIMAL(6,2)
sum: 19999900000
error: 22012 true
version: 4.3.0
schema: spark_catalog.default
keywords: true
catalogs: [spark_catalog]
schemas: [default, shop]
tables: [items, TABLE, cheap, VIEW]
columns: [id, INT, price, DECIMAL(6,2), tags, ARRAY<STRING>]
"""


def test_queries_and_metadata(server):
    jars = Path(pyspark.__file__).parent / "jars"
    clients = [next(jars.glob(f"connect-repl/spark-connect-client-{kind}_*.jar")) for kind in ("jdbc", "jvm")]
    command = ["java", "-XX:TieredStopAtLevel=1", *(f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in OPENED)]
    command += ["-cp", ":".join(map(str, [*clients, jars / "*"])), Path(__file__).with_name("JdbcClient.java")]
    done = subprocess.run([*command, f"jdbc:sc://127.0.0.1:{server.port}"], capture_output=True, text=True, timeout=200)
    assert done.stdout == EXPECTED, done.stderr[-3000:]
