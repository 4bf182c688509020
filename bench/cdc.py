"""Times AUTO CDC into a type 2 table, beside the MERGE that one would write for the deltalake package.

A MERGE cannot place late events, so each key changes at most once in a batch, in order, and always to a new value.
"""

import argparse
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import deltalake
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import hitherto

ROWS, CHANGES, FEW_CHANGES = 10_000_000, 1_000_000, 10
VALUES = ["id", "city", "tier", "balance"]
TOTALS = "SELECT count(*), count(__END_AT), sum(hash(id, city, tier, balance, __START_AT, __END_AT)) FROM t"


def make_changes(ids: np.ndarray, version: int, deleted_share: float) -> pa.Table:
    chance = np.random.default_rng(version)
    count = len(ids)
    columns = {
        "id": ids,
        "city": pa.array([f"City {i}" for i in range(2000)]).take(chance.integers(2000, size=count)),
        "tier": chance.integers(4, size=count) + 4 * version,
        "balance": chance.integers(1_000_000, size=count) / 100,
        "seq": np.arange(count) + version * ROWS,
        "deleted": chance.random(count) < deleted_share,
    }
    return pa.table(columns)


def apply_auto_cdc(warehouse: Path, inbox: Path) -> None:
    with hitherto.connect(warehouse=warehouse) as db:
        db.sql(
            """CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM read_files(:inbox, format => 'parquet')
            KEYS (id) SEQUENCE BY seq APPLY AS DELETE WHEN deleted COLUMNS * EXCEPT (seq, deleted)
            STORED AS SCD TYPE 2""",
            args={"inbox": str(inbox)},
        )


def apply_merge(warehouse: Path, inbox: Path) -> None:
    """Each change comes once to close its key's open row, and, unless it deletes, once more to insert the next."""
    changes = pq.read_table(inbox / "batch.parquet")
    upserts = changes.filter(pc.invert(changes["deleted"]))
    closing = changes.append_column("closes", changes["id"])
    opening = upserts.append_column("closes", pa.nulls(len(upserts), pa.int64()))
    merge = deltalake.DeltaTable(warehouse / "t").merge(
        pa.concat_tables([closing, opening]),
        't.id = s.closes AND t."__END_AT" IS NULL',
        source_alias="s",
        target_alias="t",
        streamed_exec=False,
    )
    merge = merge.when_matched_update({"`__END_AT`": "s.seq"})
    inserted = {name: f"s.{name}" for name in VALUES} | {"`__START_AT`": "s.seq"}
    merge.when_not_matched_insert(inserted, "s.closes IS NULL").execute()


def load(folder: Path, keys: int) -> None:
    """Gives both engines two versions of each key, in order of key."""
    (folder / "inbox").mkdir(parents=True)
    for version in (0, 1):
        pq.write_table(make_changes(np.arange(keys), version, 0), folder / f"inbox/{version}.parquet")
    apply_auto_cdc(folder / "hitherto", folder / "inbox")
    with hitherto.connect(warehouse=folder / "hitherto") as db:
        deltalake.write_deltalake(folder / "deltalake/t", db.sql("SELECT * FROM t").to_arrow())


def time_on_copy(folder: Path, engine: str, apply: Callable[[Path, Path], None]) -> tuple[float, object]:
    copy = folder / "copy"
    shutil.copytree(folder / engine, copy, copy_function=os.link)
    start = time.perf_counter()
    apply(copy, folder / "inbox")
    seconds = time.perf_counter() - start
    with hitherto.connect(warehouse=copy) as db:
        totals = tuple(db.sql(TOTALS).fetchall()[0])
    shutil.rmtree(copy)
    return seconds, totals


def run(options: argparse.Namespace) -> None:
    folder = options.data / "cdc"
    keys = int(ROWS * options.scale) // 2
    shutil.rmtree(folder, ignore_errors=True)
    load(folder, keys)
    print(
        f"\n| Changes to a type 2 table of {2 * keys:,} rows | Hitherto | deltalake MERGE | Ratio |\n|---|---|---|---|"
    )
    for count in (int(CHANGES * options.scale), FEW_CHANGES):
        ids = np.random.default_rng(count).choice(keys + keys // 10, count, replace=False)
        pq.write_table(make_changes(ids, 2, 0.1), folder / "inbox/batch.parquet")
        ours = [time_on_copy(folder, "hitherto", apply_auto_cdc) for _ in range(options.runs)]
        theirs = [time_on_copy(folder, "deltalake", apply_merge) for _ in range(options.runs)]
        answers = {totals for _, totals in ours + theirs}
        if len(answers) != 1:
            raise AssertionError(f"The tables differ: {answers}")
        best, peer = (min(seconds for seconds, _ in runs) for runs in (ours, theirs))
        print(f"| {count:,}, to random keys | {best:.3f} s | {peer:.3f} s | {peer / best:.1f}x |", flush=True)
    shutil.rmtree(folder)
