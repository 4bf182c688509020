"""What runs in the executors. Rows cross the shuffle in parcels: Arrow streams of one table's rows for one bucket.
Spark then moves a few large values rather than many rows, and the rows keep the order that settles ties."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow
import pyarrow.compute
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from .._connection import Connection, connect
from .._rows import quote_name
from ._layout import Layout

PARCELS = "bucket INT, name STRING, task INT, chunk INT, rows BINARY"
PARCEL_SCHEMA = pyarrow.schema(
    {
        "bucket": pyarrow.int32(),
        "name": pyarrow.string(),
        "task": pyarrow.int32(),
        "chunk": pyarrow.int32(),
        "rows": pyarrow.binary(),
    }
)
CHUNK_BYTES = 32 << 20
RESULT_BATCH_ROWS = 1 << 16
SHARED_SETTINGS = ["spark.sql.session.timeZone", "spark.sql.ansi.enabled", "spark.sql.caseSensitive"]


@dataclass(frozen=True)
class Job:
    query: str
    args: Mapping[str, Any] | Sequence[Any] | None
    schemas: dict[str, pyarrow.Schema]
    conf: dict[str, str]

    @staticmethod
    def of(query: str, args: Mapping[str, Any] | Sequence[Any] | None, frames: Mapping[str, DataFrame]) -> Job:
        session = next(iter(frames.values())).sparkSession
        schemas = {name: to_arrow_schema(frame.schema, timezone="UTC") for name, frame in frames.items()}
        return Job(query, args, schemas, {key: session.conf.get(key) for key in SHARED_SETTINGS})

    def connect(self) -> Connection:
        """Every frame is there, without rows. A task uses the cores that Spark gave it."""
        task = TaskContext.get()
        db = connect(threads=task.cpus() if task else None, conf=self.conf)
        for name, schema in self.schemas.items():
            db.register(name, schema.empty_table())
        return db


def _chunks(batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.Table]:
    held: list[pyarrow.RecordBatch] = []
    size = 0
    for batch in batches:
        held.append(batch)
        size += batch.get_total_buffer_size()
        if size >= CHUNK_BYTES:
            yield pyarrow.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pyarrow.Table.from_batches(held)


def _parcel(bucket: int, name: str, chunk: int, rows: pyarrow.Table) -> pyarrow.RecordBatch:
    sink = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    task = TaskContext.get().partitionId()
    return pyarrow.record_batch([[bucket], [name], [task], [chunk], [sink.getvalue().to_pybytes()]], PARCEL_SCHEMA)


def _parcels_by_bucket(
    db: Connection, layout: Layout, name: str, chunk: int, rows: pyarrow.Table
) -> Iterator[pyarrow.RecordBatch]:
    db.register(name, rows)
    buckets = db.sql(_bucket_query(layout, name)).to_arrow().column(0).combine_chunks()
    order = pyarrow.compute.array_sort_indices(buckets)
    ordered = rows.combine_chunks().take(order)
    start = 0
    for bucket, count in sorted(zip(*(part.to_pylist() for part in buckets.value_counts().flatten()), strict=True)):
        yield _parcel(bucket, name, chunk, ordered.slice(start, count))
        start += count


def _cut_join(layout: Layout, name: str) -> str:
    cut = layout.tables[name]
    return f"LEFT ASOF JOIN `time cuts` c MATCH_CONDITION ({cut.moment} >= c.start) ON {cut.hash} = c.hash"


def _bucket_query(layout: Layout, name: str) -> str:
    cut = layout.tables[name]
    by_key = f"int(pmod({cut.hash}, {layout.buckets}))"
    if not layout.time_cuts.num_rows:
        return f"SELECT {by_key} FROM {quote_name(name)} t"
    return f"SELECT coalesce(c.bucket, {by_key}) FROM {quote_name(name)} t {_cut_join(layout, name)}"


def _connect_for_routing(job: Job, layout: Layout) -> Connection:
    db = job.connect()
    if layout.time_cuts.num_rows:
        db.register("time cuts", layout.time_cuts)
    return db


def pack(job: Job, layout: Layout, name: str, batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
    with _connect_for_routing(job, layout) as db:
        for number, rows in enumerate(_chunks(batches)):
            if layout.tables[name].columns:
                yield from _parcels_by_bucket(db, layout, name, number, rows)
            else:
                yield _parcel((TaskContext.get().partitionId() + number) % layout.buckets, name, number, rows)


def find_outer_rows(
    job: Job, layout: Layout, name: str, batches: Iterable[pyarrow.RecordBatch]
) -> Iterator[pyarrow.RecordBatch]:
    """For each key that is cut by time, and each of its ranges: the rows at the first and the last time in a chunk."""
    cut = layout.tables[name]
    hot = f"{cut.hash} IN (SELECT hash FROM `time cuts`)"
    ends = f"""SELECT explode(array(min({cut.moment}), max({cut.moment})))
               FROM candidates t {_cut_join(layout, name)} WHERE {hot} GROUP BY c.start, struct({cut.key_list})"""
    outer = f"SELECT * FROM candidates t WHERE {cut.moment} IN ({ends}) AND {hot}"
    with _connect_for_routing(job, layout) as db:
        for number, rows in enumerate(_chunks(batches)):
            db.register(name, rows)
            db.register("candidates", db.sql(f"SHOW ASOF CANDIDATES {job.query}", job.args))
            yield from _parcels_by_bucket(db, layout, name, number, db.sql(outer).to_arrow().cast(rows.schema))


def _unpack(parcels: Iterable[dict[str, Any]]) -> list[pyarrow.Table]:
    in_order = sorted(parcels, key=lambda parcel: (parcel["task"], parcel["chunk"]))
    return [pyarrow.ipc.open_stream(parcel["rows"]).read_all() for parcel in in_order]


def run_bucket(
    job: Job, layout: Layout, schema: StructType, batches: Iterable[pyarrow.RecordBatch]
) -> Iterator[pyarrow.RecordBatch]:
    parcels = [parcel for batch in batches for parcel in batch.to_pylist()]
    if not parcels:
        return
    bucket = parcels[0]["bucket"]
    outer_rows = layout.outer_rows.to_pylist() if layout.outer_rows else []
    wanted = to_arrow_schema(schema, timezone="UTC")
    with job.connect() as db:
        for name, rows in layout.whole.items():
            db.register(name, rows)
        for name in layout.tables:
            parts = _unpack(parcel for parcel in parcels if parcel["name"] == name)
            parts += _unpack(parcel for parcel in outer_rows if parcel["name"] == name and parcel["bucket"] != bucket)
            if parts:
                db.register(name, pyarrow.concat_tables(parts))
        results = pyarrow.RecordBatchReader.from_stream(db.sql(job.query, job.args))
        for rows in _chunks(results):
            yield from rows.rename_columns(wanted.names).cast(wanted).combine_chunks().to_batches(RESULT_BATCH_ROWS)
