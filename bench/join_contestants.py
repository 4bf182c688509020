"""Each engine's ways to answer the questions of the joins suite. One loads its tables, and gives what is timed."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from common import quoted

Files = dict[str, Path]
Timed = Callable[[], Sequence[Any]]

QUESTDB_VERSION = "9.3.4"
MARKOUT_SECONDS = [0, 1, 5, 30, 60]
WINDOW_TOTAL = "SELECT count(a), sum(a + lo + hi)"
WINDOW_CALLS = "avg(r.p) AS a, min(r.p) AS lo, max(r.p) AS hi"
MATCH_TOTAL = "SELECT count(p), sum(p) + sum(v)"


def window_join_sql(seconds: int) -> str:
    reach = f"INTERVAL {seconds} SECONDS"
    window = f"MATCH_CONDITION (r.ts BETWEEN l.ts - {reach} AND l.ts + {reach})"
    return f"{WINDOW_TOTAL} FROM l WINDOW JOIN r {window} ON l.k = r.k AGGREGATE ({WINDOW_CALLS})"


# No two left rows have the same time, so this has a group for each.
BAND_JOIN_SQL = f"""{WINDOW_TOTAL} FROM (SELECT {WINDOW_CALLS} FROM l LEFT JOIN r
    ON l.k = r.k AND r.ts BETWEEN l.ts - INTERVAL 1 SECOND AND l.ts + INTERVAL 1 SECOND GROUP BY l.ts)"""

WINDOW_FUNCTION_SQL = f"""{WINDOW_TOTAL} FROM (
    SELECT is_left, avg(p) OVER w AS a, min(p) OVER w AS lo, max(p) OVER w AS hi
    FROM (SELECT k, ts, p, false AS is_left FROM r UNION ALL SELECT k, ts, NULL, true FROM l)
    WINDOW w AS (PARTITION BY k ORDER BY ts RANGE BETWEEN INTERVAL 1 SECOND PRECEDING AND INTERVAL 1 SECOND FOLLOWING)
    ) WHERE is_left"""

_OFFSETS = ", ".join(f"INTERVAL {seconds} SECONDS" for seconds in MARKOUT_SECONDS)
MARKOUT_SQL = {
    "hitherto": f"{MATCH_TOTAL} FROM l LEFT ASOF JOIN r MATCH_CONDITION (l.ts >= r.ts) OFFSETS ({_OFFSETS}) AS later "
    "ON l.k = r.k",
    "duckdb": f"{MATCH_TOTAL} FROM (SELECT k, v, ts + unnest([{_OFFSETS}]) AS ts FROM l) l ASOF LEFT JOIN r "
    "ON l.k = r.k AND l.ts >= r.ts",
}


def features_sql(engine: str, count: int) -> str:
    """Every feature table has the same rows, but each is joined on its own."""
    names = [f"f{number}" for number in range(count)]
    join = {
        "hitherto": "LEFT ASOF JOIN r # MATCH_CONDITION (l.ts >= #.ts) ON l.k = #.k",
        "duckdb": "ASOF LEFT JOIN r # ON l.k = #.k AND l.ts >= #.ts",
    }[engine]
    total = " + ".join(f"sum({name}.p)" for name in names)
    return f"SELECT count(f0.p), {total} FROM l " + " ".join(join.replace("#", name) for name in names)


def load(engine: str, files: Files, in_memory: bool = True, keeps_indexes: bool = False) -> Any:
    db: Any
    if engine == "hitherto":
        import hitherto

        db = hitherto.connect(conf={"hitherto.asof.keepIndexes": keeps_indexes})
    else:
        import duckdb

        db = duckdb.connect()
        db.sql("SET enable_progress_bar = false")
    for name, path in files.items():
        db.sql(f"CREATE {'TABLE' if in_memory else 'TEMP VIEW'} {name} AS SELECT * FROM {quoted(path)}")
    return db


@contextmanager
def sql(engine: str, query: str, in_memory: bool, files: Files) -> Iterator[Timed]:
    db = load(engine, files, in_memory)
    yield lambda: db.sql(query).fetchall()[0]


def _polars_frames(files: Files) -> list[Any]:
    import polars as pl

    return [pl.read_parquet(path).rechunk().lazy() for path in files.values()]


@contextmanager
def polars_window(files: Files) -> Iterator[Timed]:
    """Polars has no window join, so the left rows go among the right ones, at the ends of their windows."""
    import polars as pl

    left, right = _polars_frames(files)
    ends = left.select("k", pl.col("ts") + pl.duration(seconds=1), p=pl.lit(None, pl.Float64))
    rows, price = right.merge_sorted(ends, "ts"), pl.col("p")
    calls = {"a": price.rolling_mean_by, "lo": price.rolling_min_by, "hi": price.rolling_max_by}
    found = rows.with_columns(**{name: call("ts", "2s", closed="both").over("k") for name, call in calls.items()})
    total = (pl.col("a") + pl.col("lo") + pl.col("hi")).sum()
    query = found.filter(price.is_null()).select(pl.col("a").count(), total=total)
    yield lambda: query.collect().row(0)


@contextmanager
def polars_markouts(files: Files) -> Iterator[Timed]:
    import polars as pl

    left, right = _polars_frames(files)
    later = [left.with_columns(pl.col("ts") + pl.duration(seconds=seconds)) for seconds in MARKOUT_SECONDS]
    joined = pl.concat([rows.join_asof(right, on="ts", by="k", check_sortedness=False) for rows in later])
    query = joined.select(pl.col("p").count(), total=pl.col("p").sum() + pl.col("v").sum())
    yield lambda: query.collect().row(0)


def fetch_questdb(folder: Path) -> Path:
    jar = folder / f"questdb-{QUESTDB_VERSION}.jar"
    if not jar.exists():
        artifact = f"-Dartifact=org.questdb:questdb:{QUESTDB_VERSION}"
        subprocess.run(["mvn", "-q", "dependency:copy", artifact, f"-DoutputDirectory={folder}"], check=True)
    return jar


@contextmanager
def questdb_window(files: Files) -> Iterator[Timed]:
    folder = files["l"].parent.resolve()
    command: list[str | Path] = [
        "java",
        "-cp",
        fetch_questdb(folder),
        Path(__file__).parent / "questdb" / "TimeQuery.java",
    ]
    with (
        tempfile.TemporaryDirectory(dir=folder) as home,
        subprocess.Popen([*command, home, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as java,
    ):

        def ask(statement: str) -> list[str]:
            assert java.stdin
            assert java.stdout
            print(statement, file=java.stdin, flush=True)
            answer: str = next(line for line in java.stdout if line.startswith("answer:"))
            return answer.split()[1:]

        for name, value in {"l": "v LONG", "r": "p DOUBLE"}.items():
            columns = f"k SYMBOL CAPACITY 8192, ts TIMESTAMP, {value}"
            ask(f"CREATE TABLE {name} ({columns}) TIMESTAMP(ts) PARTITION BY DAY BYPASS WAL")
            ask(f"INSERT INTO {name} SELECT * FROM read_parquet({quoted(Path(files[name].name))})")
        window = "RANGE BETWEEN 1 SECOND PRECEDING AND 1 SECOND FOLLOWING EXCLUDE PREVAILING"
        yield lambda: ask(f"{WINDOW_TOTAL} FROM (SELECT {WINDOW_CALLS} FROM l WINDOW JOIN r ON (l.k = r.k) {window})")


@contextmanager
def merge_asof(library: str, files: Files) -> Iterator[Timed]:
    """From pandas frames to a pandas frame, and its checksum."""
    import pandas as pd

    import hitherto

    left, right = (pd.read_parquet(path) for path in files.values())
    merge: Any = pd.merge_asof if library == "pandas" else hitherto.merge_asof

    def run() -> Sequence[Any]:
        prices = merge(left, right, on="ts", by="k")["p"].to_numpy()
        sampled = pd.Series(prices[::97])
        return sampled.count(), sampled.sum()

    yield run
