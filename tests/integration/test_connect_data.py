"""Rows in and out of the server, through the real PySpark client: frames, files, tables and streams."""

import datetime
import time

import deltalake
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from dataframe_cases import printed
from pyspark.errors import AnalysisException, PySparkException, StreamingQueryException
from pyspark.sql import functions as F


@pytest.fixture
def spark(server):
    return server.session()


def rows(frame):
    return sorted(map(tuple, frame.collect()), key=repr)


def test_demos_of_the_release(spark):
    spark.conf.set("spark.sql.join.asofJoin.enabled", "true")
    at = datetime.datetime(2026, 11, 3, 9, 30, tzinfo=datetime.UTC)
    second = datetime.timedelta(seconds=1)
    trades = [(at + 7 * second, "AAPL", 200), (at + 15 * second, "MSFT", 500), (at - 5 * second, "TSLA", 1)]
    quotes = [(at + 5 * second, "AAPL", 189.52), (at + 12 * second, "MSFT", 428.9), (at + 20 * second, "AAPL", 189.6)]
    spark.createDataFrame(trades, ["trade_ts", "symbol", "qty"]).createOrReplaceTempView("trades")
    spark.createDataFrame(quotes, ["quote_ts", "symbol", "bid"]).createOrReplaceTempView("quotes")
    join = """SELECT t.symbol, q.bid FROM trades t {} ASOF JOIN quotes q
              MATCH_CONDITION (t.trade_ts >= q.quote_ts) ON t.symbol = q.symbol"""
    assert rows(spark.sql(join.format(""))) == [("AAPL", 189.52), ("MSFT", 428.9)]
    assert rows(spark.sql(join.format("LEFT OUTER")))[2] == ("TSLA", None)

    scrapes = [("api-1", at + 60 * i * second, n) for i, n in enumerate([1200, 1450, 1710, 40, 190])]
    spark.createDataFrame(scrapes, ["server", "scrape_ts", "requests_total"]).createOrReplaceTempView("metrics")
    deltas = spark.sql("""SELECT counter_diff(requests_total) OVER (PARTITION BY server ORDER BY scrape_ts)
                          FROM metrics ORDER BY scrape_ts, server""")
    assert [row[0] for row in deltas.collect()] == [None, 250, 260, None, 150]

    payload = (
        '{"order_id":"A-101","items":[{"sku":"kb-01","qty":1,"price":49.99},{"sku":"ms-04","qty":2,"price":19.5}]}'
    )
    spark.createDataFrame([(1, payload)], ["id", "payload"]).createOrReplaceTempView("raw_events")
    items = spark.sql("""SELECT r.id, jt.* FROM raw_events r, LATERAL JSON_TABLE(r.payload, '$.items[*]' COLUMNS (
                           sku STRING PATH '$.sku', qty INT PATH '$.qty', price DOUBLE PATH '$.price')) AS jt""")
    assert rows(items) == [(1, "kb-01", 1, 49.99), (1, "ms-04", 2, 19.5)]
    variant = spark.sql("""SELECT parse_json('{"a": 1}') AS v""")
    assert printed(variant.printSchema).strip() == "root\n |-- v: variant (nullable = false)"


def test_large_frames_go_both_ways(spark):
    numbers = np.arange(400_000)
    given = pd.DataFrame({"n": numbers, "x": numbers / 7, "s": [f"row {n % 1000}" for n in numbers]})
    frame = spark.createDataFrame(given)
    assert "chunked_cached_local_relation" in str(frame._plan.to_proto(spark.client))
    pd.testing.assert_frame_equal(frame.toPandas(), given, check_dtype=False)
    frame.createOrReplaceTempView("large")
    assert spark.sql("SELECT sum(n) FROM large").first()[0] == numbers.sum()
    assert frame.toArrow().column("n").to_numpy().tolist() == numbers.tolist()


def test_arrow_tables_keep_their_values(spark):
    table = pa.table({"t": pa.array([1, None], pa.timestamp("us", "UTC")), "l": [[1.5], None], "b": [True, False]})
    assert spark.createDataFrame(table).toArrow().to_pydict() == table.to_pydict()
    assert spark.range(0).toPandas().shape == (0, 1)


def test_batch_that_needs_chunks(spark):
    [row] = spark.sql("SELECT repeat('ab', 20000000) AS s").collect()
    assert row.s == "ab" * 20_000_000


def test_long_chain_of_new_columns(spark):
    frame = spark.range(3).withColumnRenamed("id", "c0")
    for i in range(250):
        frame = frame.withColumn(f"c{i + 1}", F.col(f"c{i}") + 1)
    assert frame.tail(1)[0] == tuple(range(2, 253))


def test_explain_and_html(spark):
    frame = spark.range(3).select(F.lit("<b>&").alias("<i>"))
    assert "range" in printed(frame.explain).lower()
    spark.conf.set("spark.sql.repl.eagerEval.enabled", "true")
    assert "<th>&lt;i&gt;</th></tr>\n<tr><td>&lt;b&gt;&amp;</td>" in frame._repr_html_()


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda f: f.select(F.udf(lambda x: x)("id")).collect(), "UDFs"),
        (lambda f: f.sparkSession.udf.register("f", lambda x: x), "UDFs"),
        (lambda f: f.mapInArrow(lambda x: x, "id long").collect(), "mapInArrow"),
        (lambda f: f.groupBy("id").applyInPandas(lambda x: x, "id long").collect(), "applyInPandas"),
        (lambda f: f.createGlobalTempView("g"), "global temporary views"),
        (lambda f: f.sparkSession.addArtifact(__file__, pyfile=True), "Python files"),
        (lambda f: f.write.bucketBy(2, "id").saveAsTable("b"), "bucketBy"),
    ],
)
def test_refusals_say_what_is_missing(spark, call, name):
    with pytest.raises(Exception, match=f"UNSUPPORTED_FEATURE.*{name}"):
        call(spark.range(1))


@pytest.mark.parametrize("form", ["parquet", "csv", "json"])
def test_files_and_save_modes(spark, folder, form):
    path, schema = str(folder / "new" / form), "id long, s string"
    frame = spark.createDataFrame([(1, 'say "hi", \\ you'), (2, None)], schema)
    write, read = (lambda mode: frame.write.format(form).mode(mode).save(path)), spark.read.format(form).schema(schema)
    write("error")
    assert rows(read.load(path)) == rows(frame)
    with pytest.raises(AnalysisException, match="PATH_ALREADY_EXISTS"):
        write("error")
    write("ignore")
    write("append")
    assert read.load(path).count() == 4
    write("overwrite")
    assert read.load([path, path]).count() == 4
    assert sorted(entry.name[:5] for entry in (folder / "new" / form).iterdir()) == ["_SUCC", "part-"]
    assert not list((folder / "new").glob(".*"))


def test_a_format_in_capitals_names_its_file_as_usual(spark, folder):
    spark.range(1).write.format("PARQUET").save(str(folder / "capitals"))
    assert len(list((folder / "capitals").glob("*.parquet"))) == 1


def test_failed_overwrite_keeps_the_old_files(spark, folder):
    path = str(folder / "kept")
    spark.range(3).write.parquet(path)
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        spark.range(3).select((1 / F.col("id")).alias("x")).write.parquet(path, mode="overwrite")
    spark.read.parquet(path).filter("id > 0").write.parquet(path, mode="overwrite")
    assert rows(spark.read.parquet(path)) == [(1,), (2,)]


def test_partitions_and_options(spark, folder):
    frame = spark.range(4).withColumn("k", F.col("id") % 2)
    for _ in range(2):
        frame.write.partitionBy("k").mode("append").parquet(str(folder / "parts"))
    assert rows(spark.read.parquet(str(folder / "parts")).groupBy("k").count()) == [(0, 4), (1, 4)]
    frame.write.csv(str(folder / "text"), header=True, sep=";", compression="gzip")
    back = spark.read.csv(str(folder / "text"), header=True, sep=";", inferSchema=True)
    assert back.dtypes == [("id", "int"), ("k", "int")]
    assert back.select("_metadata.file_name").first()[0].endswith(".csv.gz")


def test_delta_at_a_path(spark, folder):
    path = str(folder / "delta")
    spark.range(2).write.format("delta").save(path)
    spark.range(2, 4).write.format("delta").mode("append").save(path)
    assert sorted(deltalake.DeltaTable(path).to_pyarrow_table()["id"].to_pylist()) == [0, 1, 2, 3]
    with pytest.raises(PySparkException, match="replaceWhere"):
        spark.range(1).write.format("delta").mode("overwrite").option("replaceWhere", "id < 1").save(path)
    spark.range(9, 10).write.format("delta").mode("overwrite").save(path)
    assert rows(spark.read.format("delta").load(path)) == [(9,)]
    assert spark.read.format("delta").option("versionAsOf", 1).load(path).count() == 4


def test_tables_are_shared_and_views_are_not(server, spark):
    spark.sql("CREATE SCHEMA shop")
    frame = spark.createDataFrame([(1, "a"), (2, "b")], "id int, s string")
    frame.write.partitionBy("s").saveAsTable("shop.items")
    frame.select("s", (F.col("id") + 2).alias("id")).write.mode("append").saveAsTable("shop.items")
    frame.limit(1).write.insertInto("shop.items")
    frame.writeTo("shop.copy").create()
    frame.writeTo("shop.copy").append()
    frame.createTempView("mine")
    spark.conf.set("spark.sql.ansi.enabled", "false")
    other = server.session()
    assert other.table("shop.items").count() == 5
    assert other.read.option("versionAsOf", 0).table("shop.copy").count() == 2
    assert [(t.name, t.tableType) for t in other.catalog.listTables("shop")] == [
        ("copy", "MANAGED"),
        ("items", "MANAGED"),
    ]
    assert [(c.name, c.isPartition) for c in other.catalog.listColumns("shop.items")] == [("id", False), ("s", True)]
    assert not other.catalog.tableExists("mine")
    assert not other.catalog.tableExists("`x``; DROP SCHEMA shop CASCADE; --`")
    assert other.conf.get("spark.sql.ansi.enabled") == "true"
    other.catalog.setCurrentDatabase("shop")
    assert (other.catalog.currentDatabase(), spark.catalog.currentDatabase()) == ("shop", "default")


def test_merge_into(spark):
    spark.createDataFrame([(1, "old"), (2, "old"), (3, "old")], "id int, s string").write.saveAsTable("target")
    source = spark.createDataFrame([(2, "new"), (4, "new")], "id int, s string").alias("source")
    merge = source.mergeInto("target", F.col("target.id") == source.id)
    merge = merge.whenMatched().update({"s": F.upper("source.s")}).whenNotMatched().insertAll()
    merge.whenNotMatchedBySource(F.col("target.id") == 3).delete().merge()
    assert rows(spark.table("target")) == [(1, "old"), (2, "NEW"), (4, "new")]


def test_stream_of_files_into_memory(spark, folder):
    inbox = folder / "inbox"
    inbox.mkdir()
    (inbox / "1.json").write_text('{"k": "a"}\n{"k": "b"}\n')
    events = spark.readStream.schema("k string").json(str(inbox))
    assert events.isStreaming
    query = events.groupBy("k").count().writeStream.format("memory").queryName("counts").outputMode("complete").start()
    query.processAllAvailable()
    assert rows(spark.table("counts")) == [("a", 1), ("b", 1)]
    (inbox / ".2").write_text('{"k": "a"}\n')
    (inbox / ".2").rename(inbox / "2.json")
    query.processAllAvailable()
    assert rows(spark.table("counts")) == [("a", 2), ("b", 1)]
    assert [active.name for active in spark.streams.active] == ["counts"]
    assert spark.streams.get(query.id).runId == query.runId
    assert sum(report.numInputRows for report in query.recentProgress) == 3
    assert query.lastProgress["name"] == "counts"
    assert query.status["message"]
    assert not query.awaitTermination(1)
    query.stop()
    assert (query.isActive, query.exception(), spark.streams.awaitAnyTermination(1)) == (False, None, True)
    assert spark.table("counts").count() == 2
    with pytest.raises(PySparkException, match="STREAMING"):
        events.collect()


def test_real_time_stream_with_a_watermark(spark):
    ticks = spark.readStream.format("rate").option("rowsPerSecond", 500).load().withWatermark("timestamp", "1 second")
    keys = ticks.withColumn("k", F.col("value") % 5).dropDuplicatesWithinWatermark(["k"]).select("k")
    query = (
        keys.writeStream.format("memory").queryName("keys").outputMode("update").trigger(realTime="1 second").start()
    )
    deadline = time.monotonic() + 20
    while spark.table("keys").count() < 5 and time.monotonic() < deadline:
        time.sleep(0.02)
    query.stop()
    assert set(rows(spark.table("keys"))) == {(k,) for k in range(5)}


def test_stream_from_table_to_table_resumes(spark, folder):
    for start in (0, 3):
        spark.range(start, start + 3).write.mode("append").saveAsTable("arrivals")
        writer = spark.readStream.table("arrivals").writeStream.option("checkpointLocation", str(folder / "checkpoint"))
        writer.trigger(availableNow=True).toTable("copies").awaitTermination()
    assert rows(spark.table("copies")) == [(n,) for n in range(6)]


def test_failed_stream(spark):
    broken = spark.readStream.format("rate").option("rowsPerSecond", 100).load().select(1 / F.col("value"))
    query = broken.writeStream.format("memory").queryName("broken").start()
    with pytest.raises(StreamingQueryException, match="DIVIDE_BY_ZERO"):
        query.awaitTermination()
    assert "DIVIDE_BY_ZERO" in str(query.exception())
