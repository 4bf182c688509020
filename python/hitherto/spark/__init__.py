"""Hitherto inside a Spark cluster. Spark moves the rows and retries what fails; each task runs the whole query on one
bucket of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from ._layout import Layout, choose_layout
from ._tasks import PARCELS, Job, find_outer_rows, pack, run_bucket

__all__ = ["sql"]


def sql(
    query: str,
    /,
    *,
    args: Mapping[str, Any] | Sequence[Any] | None = None,
    buckets: int | None = None,
    broadcast_rows: int = 200_000,
    **frames: DataFrame,
) -> DataFrame:
    """Runs a query over Spark DataFrames, which it names as they are named here.

    The frames are counted and sampled at once, and the query runs when the result is used. A frame of at most
    `broadcast_rows` rows may be sent to every task whole.
    """
    if not frames:
        raise ValueError("Give at least one DataFrame, by the name that the query has for it.")
    if buckets is not None and buckets < 1:
        raise ValueError("There must be at least one bucket.")
    job = Job.of(query, args, frames)
    with job.connect() as db:
        ways = db.sql(f"SHOW PARTITIONING {query}", args).fetchall()
        empty = db.sql(query, args).to_arrow()
    layout = choose_layout(job, ways, frames, buckets, broadcast_rows)
    if layout.time_cuts.num_rows:
        layout = _with_outer_rows(job, layout, frames)

    parcels = [frames[name].mapInArrow(partial(pack, job, layout.routing(), name), PARCELS) for name in layout.tables]
    numbered = empty.rename_columns([f"c{i}" for i in range(empty.num_columns)])
    schema = from_arrow_schema(numbered.schema)
    shuffled = reduce(DataFrame.unionAll, parcels).repartitionById(layout.buckets, "bucket")
    return shuffled.mapInArrow(partial(run_bucket, job, layout, schema), schema).toDF(*empty.column_names)


def _with_outer_rows(job: Job, layout: Layout, frames: Mapping[str, DataFrame]) -> Layout:
    """A left row's match is in its own range of time, or is the first or last row of another."""
    right = list(layout.tables)[-1]
    found = frames[right].mapInArrow(partial(find_outer_rows, job, layout.routing(), right), PARCELS)
    return replace(layout, outer_rows=found.toArrow())
