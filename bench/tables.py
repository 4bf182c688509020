"""Times Delta tables beside the deltalake package: writing, scanning, changing rows, and opening a long log."""

import argparse
import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import deltalake
import numpy as np
import pyarrow as pa
from common import stopwatch

import hitherto

ROWS, APPENDS, COMMITS = 10_000_000, 100, 1000
TOTALS = "SELECT count(*), sum(id), sum(qty) FROM t"


def make_rows(ids: np.ndarray, seed: int) -> pa.Table:
    chance = np.random.default_rng(seed)
    symbols = pa.array([f"S{i:04}" for i in range(5000)]).take(chance.integers(5000, size=len(ids)))
    prices = chance.integers(100_000, size=len(ids)) / 100
    return pa.table({"id": ids, "sym": symbols, "price": prices, "qty": chance.integers(1000, size=len(ids))})


class Hitherto:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def run(self, statement: str, source: pa.Table | None = None) -> list[tuple[object, ...]]:
        with hitherto.connect(warehouse=self.folder.parent) as db:
            if source is not None:
                db.register("s", source)
            return sorted(map(tuple, db.sql(statement).fetchall()))

    def query(self, statement: str) -> object:
        return self.run(statement)

    def create(self, rows: pa.Table) -> None:
        self.run("CREATE TABLE t AS SELECT * FROM s", rows)

    def append(self, rows: pa.Table) -> None:
        self.run("INSERT INTO t SELECT * FROM s", rows)

    def merge(self, rows: pa.Table) -> None:
        self.run(
            "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *", rows
        )

    def delete(self, condition: str) -> None:
        self.run(f"DELETE FROM t WHERE {condition}")


class Deltalake:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def query(self, statement: str) -> object:
        reader = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(self.folder)).execute(statement)
        return sorted(tuple(row.values()) for row in pa.table(reader.read_all()).to_pylist())

    def create(self, rows: pa.Table) -> None:
        deltalake.write_deltalake(self.folder, rows)

    def append(self, rows: pa.Table) -> None:
        deltalake.write_deltalake(self.folder, rows, mode="append")

    def merge(self, rows: pa.Table) -> None:
        merger = deltalake.DeltaTable(self.folder).merge(rows, "t.id = s.id", source_alias="s", target_alias="t")
        merger.when_matched_update_all().when_not_matched_insert_all().execute()

    def delete(self, condition: str) -> None:
        deltalake.DeltaTable(self.folder).delete(condition)


Engine = Hitherto | Deltalake


def append_each(engine: Engine, rows: pa.Table) -> None:
    for start in range(0, len(rows), 100):
        engine.append(rows.slice(start, 100))


def write_long_log(folder: Path, commits: int) -> None:
    """One small file, linked under a new name by each commit, with no checkpoint."""
    deltalake.write_deltalake(folder, make_rows(np.arange(10), 0))
    first = map(json.loads, (folder / "_delta_log" / f"{0:020}.json").read_text().splitlines())
    added = next(line["add"] for line in first if "add" in line)
    for version in range(1, commits):
        (folder / f"{version}.parquet").hardlink_to(folder / added["path"])
        line = json.dumps({"add": added | {"path": f"{version}.parquet"}})
        (folder / "_delta_log" / f"{version:020}.json").write_text(line + "\n")


def list_steps(scale: float) -> dict[str, Callable[[Engine], object]]:
    count = int(ROWS * scale)
    rows = make_rows(np.arange(count), 1)
    spread = make_rows(np.random.default_rng(2).choice(count + count // 10, count // 10, replace=False), 3)
    recent = make_rows(np.arange(count - 1000, count), 4)
    small = make_rows(np.arange(2 * count, 2 * count + APPENDS * 100), 5)
    return {
        f"Write {count:,} rows": lambda engine: engine.create(rows),
        "Group them by symbol": lambda engine: engine.query("SELECT sym, sum(qty), max(price) FROM t GROUP BY sym"),
        "Find one by id": lambda engine: engine.query(f"SELECT * FROM t WHERE id = {count // 2}"),
        "MERGE 1,000 recent rows": lambda engine: engine.merge(recent),
        f"MERGE {len(spread):,} scattered rows": lambda engine: engine.merge(spread),
        "DELETE one row in a hundred": lambda engine: engine.delete("qty < 10"),
        f"Append 100 rows, {APPENDS} times": lambda engine: append_each(engine, small),
    }


def compare(step: Callable[[Engine], object], engines: list[Engine]) -> list[float]:
    seconds, answers = [], []
    for engine in engines:
        taken, answer = stopwatch(partial(step, engine))
        seconds.append(taken)
        answers.append(engine.query(TOTALS) if answer is None else answer)
    assert answers[0] == answers[1], "The engines disagree."
    return seconds


def run(options: argparse.Namespace) -> None:
    root = options.data / "tables"
    commits = int(COMMITS * options.scale)
    steps = list_steps(options.scale)
    timings: dict[str, list[list[float]]] = {}
    for _ in range(options.runs):
        shutil.rmtree(root, ignore_errors=True)
        engines: list[Engine] = [Hitherto(root / "ours/t"), Deltalake(root / "theirs/t")]
        for name, step in steps.items():
            timings.setdefault(name, []).append(compare(step, engines))
        write_long_log(root / "long/t", commits)
        engines = [Hitherto(root / "long/t"), Deltalake(root / "long/t")]
        timings.setdefault(f"Open and read {commits:,} commits", []).append(compare(lambda e: e.query(TOTALS), engines))
    shutil.rmtree(root)
    print("\n| Delta table, opened afresh each time | Hitherto | deltalake | Ratio |\n|---|---:|---:|---:|")
    for name, runs in timings.items():
        ours, theirs = map(min, zip(*runs, strict=True))
        print(f"| {name} | {ours:.3f} s | {theirs:.3f} s | {theirs / ours:.1f}x |")
