"""Each engine's ways to answer a workload. An engine imports its library only when used, so peak memory is its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from workloads import Order, Table, Workload

Answer = Sequence[Any]
Spellings = dict[str, Callable[[], Answer]]

# Every engine is told the schema of a JSON Lines file, which is its fastest way to read one.
LINE_READERS = {
    "hitherto": "read_files(PATH, format => 'json', schema => 'customer STRUCT<id: BIGINT, tier: STRING>')",
    "duckdb": "read_ndjson(PATH, columns = {customer: 'STRUCT(id BIGINT, tier VARCHAR)'})",
    "clickhouse": "file(PATH, JSONEachRow, 'customer Tuple(id Int64, tier String)')",
}


@dataclass(frozen=True)
class Job:
    workload: Workload
    files: dict[str, Path]
    in_memory: bool
    scale: float

    def sql(self, engine: str) -> str:
        rows = self.workload.first_table.scaled_rows(self.scale)
        return self.workload.spellings.get(engine, self.workload.sql).replace("{half}", str(rows // 2))

    @property
    def sides(self) -> Table:
        """The keys and order that both sides of an as-of join have."""
        assert isinstance(self.workload.first_table, Table)
        return self.workload.first_table

    @property
    def reads_lines(self) -> bool:
        return any(path.suffix == ".jsonl" for path in self.files.values())

    def quoted_paths(self) -> dict[str, str]:
        return {name: "'" + str(path).replace("'", "''") + "'" for name, path in self.files.items()}


def embedded_sql(db: Any, engine: str, job: Job) -> Spellings:
    for name, path in job.quoted_paths().items():
        source = LINE_READERS[engine].replace("PATH", path) if job.reads_lines else path
        db.sql(f"CREATE {'TABLE' if job.in_memory else 'TEMP VIEW'} {name} AS SELECT * FROM {source}")
    return {"sql": lambda: db.sql(job.sql(engine)).fetchall()[0]}


def hitherto_spellings(job: Job) -> Spellings:
    """No run may serve the next, so tables keep no index."""
    import hitherto

    return embedded_sql(hitherto.connect(conf={"hitherto.asof.keepIndexes": False}), "hitherto", job)


def duckdb_spellings(job: Job) -> Spellings:
    import duckdb

    db = duckdb.connect()
    db.sql("SET enable_progress_bar = false")
    return embedded_sql(db, "duckdb", job)


def clickhouse_spellings(job: Job) -> Spellings:
    if "clickhouse" not in job.workload.spellings:
        return {}
    from chdb.session import Session

    db = Session()
    db.query("SET schema_inference_make_columns_nullable = 0")
    for name, path in job.quoted_paths().items():
        kind = f"TABLE {name} ENGINE = Memory" if job.in_memory else f"VIEW {name}"
        source = LINE_READERS["clickhouse"].replace("PATH", path) if job.reads_lines else f"file({path}, Parquet)"
        db.query(f"CREATE {kind} AS SELECT * FROM {source}")

    def run(algorithm: str) -> Answer:
        result = db.query(f"{job.sql('clickhouse')} SETTINGS join_algorithm = '{algorithm}'", "CSV")
        return str(result).strip().split(",")

    algorithms = ["parallel_hash", "full_sorting_merge"] if job.workload.is_asof else ["auto"]
    return {algorithm: partial(run, algorithm) for algorithm in algorithms}


def polars_asof(job: Job, left: Any, right: Any) -> Any:
    import polars as pl

    if job.sides.order not in (Order.TIME, Order.KEY):
        left, right = left.sort("ts"), right.sort("ts")
    joined = left.join_asof(right, on="ts", by=None if job.sides.keys == "none" else "k", check_sortedness=False)
    return joined.select(pl.col("p").count(), total=pl.col("p").sum() + pl.col("v").sum())


def polars_customer_schema() -> dict[str, Any]:
    import polars as pl

    return {"customer": pl.Struct({"id": pl.Int64, "tier": pl.String})}


def polars_query(job: Job, frames: dict[str, Any]) -> Any:
    import polars as pl

    if job.workload.question == "asof":
        return polars_asof(job, frames["l"], frames["r"])
    rows = frames["t"]
    if job.workload.question == "counter":
        change = pl.col("c").diff().over("k")
        return rows.select(d=change).filter(pl.col("d") >= 0).select(pl.len(), pl.col("d").sum())
    if job.workload.question == "items":
        schema = pl.Struct({"items": pl.List(pl.Struct({"sku": pl.String, "qty": pl.Int32, "price": pl.Float64}))})
        items = rows.select(pl.col("doc").str.json_decode(schema)).unnest("doc").explode("items").unnest("items")
        return items.select(pl.len(), (pl.col("sku").str.len_chars() + pl.col("qty") * pl.col("price")).sum())
    if not job.reads_lines:
        rows = rows.select(pl.col("doc").str.json_decode(pl.Struct(polars_customer_schema()))).unnest("doc")
    return rows.unnest("customer").filter(pl.col("tier") == "gold").select(pl.len(), pl.col("id").sum())


def polars_spellings(job: Job) -> Spellings:
    if not job.workload.question:
        return {}
    import polars as pl

    frames = {
        name: pl.scan_ndjson(path, schema=polars_customer_schema()) if job.reads_lines else pl.scan_parquet(path)
        for name, path in job.files.items()
    }
    if job.in_memory:
        frames = {name: frame.collect().rechunk().lazy() for name, frame in frames.items()}

    def run(engine: str) -> Answer:
        answer: Answer = polars_query(job, frames).collect(engine=engine).row(0)
        return answer

    return {engine: partial(run, engine) for engine in ("in-memory", "streaming")}


def pandas_spellings(job: Job) -> Spellings:
    if not job.workload.is_asof or not job.in_memory:
        return {}
    import pandas as pd

    frames = [pd.read_parquet(path) for path in job.files.values()]

    def run() -> Answer:
        left, right = (frame if job.sides.order is Order.TIME else frame.sort_values("ts") for frame in frames)
        joined = pd.merge_asof(left, right, on="ts", by=None if job.sides.keys == "none" else "k")
        return joined["p"].count(), joined["p"].sum() + joined["v"].sum()

    return {"merge_asof": run}


ENGINES: dict[str, Callable[[Job], Spellings]] = {
    "hitherto": hitherto_spellings,
    "duckdb": duckdb_spellings,
    "polars": polars_spellings,
    "clickhouse": clickhouse_spellings,
    "pandas": pandas_spellings,
}
