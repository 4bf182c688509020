"""Chooses, among the ways in which the engine says that a query can be cut, the one that suits the frames' sizes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

import pyarrow

from .._error import error_of
from .._rows import quote_name

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from ._tasks import Job

ROWS_PER_BUCKET = 4_000_000
SAMPLES_PER_BUCKET = 200
# Cutting a key costs a second pass over the right side.
# It is hot if it fills so many buckets, or has this share of all rows.
HOT_BUCKETS = 2
HOT_SHARE = 0.6


@dataclass
class Cut:
    """How one table is divided. Columns are pairs of a name and the type that they are compared as."""

    keys: list[tuple[str, str]] = field(default_factory=list)
    time: tuple[str, str] | None = None

    @property
    def columns(self) -> list[tuple[str, str]]:
        return [*self.keys, self.time] if self.time else self.keys

    @property
    def key_list(self) -> str:
        return ", ".join(["0", *(f"CAST(t.{quote_name(name)} AS {kind})" for name, kind in self.keys)])

    @property
    def hash(self) -> str:
        return f"xxhash64({self.key_list})"

    @property
    def moment(self) -> str:
        assert self.time
        return f"CAST(t.{quote_name(self.time[0])} AS {self.time[1]})"


@dataclass
class Way:
    tables: dict[str, Cut] = field(default_factory=dict)
    whole: set[str] = field(default_factory=set)

    @property
    def by_time(self) -> bool:
        return any(cut.time for cut in self.tables.values())

    @property
    def pattern(self) -> tuple[object, ...]:
        """Ways with one pattern can be followed at once, which spreads the rows better than either."""
        keyed = sorted((name, bool(cut.keys)) for name, cut in self.tables.items())
        return (*keyed, self.by_time)


@dataclass(frozen=True)
class Layout:
    tables: dict[str, Cut]
    buckets: int
    time_cuts: pyarrow.Table  # (hash, start, bucket): from then on, rows of that hash go to that bucket
    whole: dict[str, pyarrow.Table]
    outer_rows: pyarrow.Table | None = None  # parcels of the last table

    def routing(self) -> Layout:
        """All that the tasks before the shuffle need."""
        return replace(self, whole={}, outer_rows=None)


def _read_way(rows: list[tuple[Any, ...]]) -> Way | None:
    """None if it would cut something that is no frame, such as a file that the query names."""
    way = Way()
    for _, table, role, column, kind in rows:
        if role == "whole":
            way.whole |= {table} - {None}
        elif table is None:
            return None
        elif role == "time":
            way.tables.setdefault(table, Cut()).time = (column, kind)
        else:
            way.tables.setdefault(table, Cut()).keys += [(column, kind)] if role == "key" else []
    return way


def _read_ways(rows: list[tuple[Any, ...]]) -> list[Way]:
    combined: dict[tuple[object, ...], Way] = {}
    for _, cuts in groupby(rows, key=lambda row: row[0]):
        way = _read_way(list(cuts))
        if way is None:
            continue
        known = combined.setdefault(way.pattern, way)
        for name, cut in way.tables.items() if known is not way else []:
            known.tables[name].keys += cut.keys
    return list(combined.values())


def _choose_way(ways: list[Way], sizes: Mapping[str, int], broadcast_rows: int) -> Way:
    fitting = [way for way in ways if all(sizes[name] <= broadcast_rows for name in way.whole)]
    if fitting:
        # Least to shuffle; then no keys, which cannot be skewed; then a way to split those that are.
        return min(
            fitting,
            key=lambda way: (
                len(way.tables),
                sum(sizes[name] for name in way.whole),
                any(cut.keys for cut in way.tables.values()) and not way.by_time,
            ),
        )
    large = sorted({name for way in ways for name in way.whole if sizes[name] > broadcast_rows})
    reason = f"every task would need all of {' or '.join(large)}, which is more than broadcast_rows"
    if not large:
        reason = "its rows do not come from the frames"
    raise error_of("CANNOT_PARTITION_QUERY", "0A000", f"The query cannot run in parts: {reason}.")


def _find_time_cuts(job: Job, way: Way, frames: Mapping[str, DataFrame], rows: int, buckets: int) -> pyarrow.Table:
    """A hot key is cut into ranges of half a bucket, which are dealt out to the buckets."""
    fraction = min(1.0, SAMPLES_PER_BUCKET * buckets / max(rows, 1))
    with job.connect() as db:
        for name, cut in way.tables.items():
            columns = sorted({quote_name(column) for column, _ in cut.columns})
            db.register(name, frames[name].select(*columns).sample(fraction, seed=0).toArrow())
        samples = " UNION ALL ".join(
            f"SELECT {cut.hash} hash, {cut.moment} start FROM {quote_name(name)} t" for name, cut in way.tables.items()
        )
        numbered = f"""SELECT *, row_number() OVER (PARTITION BY hash ORDER BY start) n,
                              count(*) OVER (PARTITION BY hash) total
                       FROM ({samples}) WHERE start IS NOT NULL"""
        cuts = f"""SELECT hash, start, int(pmod(pmod(hash, :buckets) + n DIV :each, :buckets)) bucket
                   FROM ({numbered}) WHERE n % :each = 0 AND total > :hot"""
        sampled = rows * fraction
        each, hot = max(2, round(sampled / buckets / 2)), sampled * min(HOT_BUCKETS / buckets, HOT_SHARE)
        return db.sql(cuts, {"buckets": buckets, "each": each, "hot": hot}).to_arrow()


def _count_slots(session: SparkSession) -> int:
    """A range has a partition for each. Asking this way also works through Spark Connect."""
    partitions = session.range(1 << 16).selectExpr("spark_partition_id() AS id")
    return int(partitions.selectExpr("max(id) + 1").first()[0])


def choose_layout(
    job: Job, rows: list[tuple[Any, ...]], frames: Mapping[str, DataFrame], buckets: int | None, broadcast_rows: int
) -> Layout:
    ways = _read_ways(rows)
    sizes = {name: frames[name].count() for name in {name for way in ways for name in (*way.tables, *way.whole)}}
    way = _choose_way(ways, sizes, broadcast_rows)
    shuffled = sum(sizes[name] for name in way.tables)
    if buckets is None:
        slots = _count_slots(next(iter(frames.values())).sparkSession)
        buckets = slots * max(1, math.ceil(shuffled / ROWS_PER_BUCKET / slots))
    splits = way.by_time and buckets > 1
    time_cuts = _find_time_cuts(job, way, frames, shuffled, buckets) if splits else pyarrow.table({})
    return Layout(way.tables, buckets, time_cuts, {name: frames[name].toArrow() for name in way.whole})
