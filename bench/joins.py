"""Tolerance and nearest, window joins, markouts, two time axes, feature sets, look-ups and merge_asof."""

import argparse
import math
import multiprocessing
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from multiprocessing.connection import Connection

import join_contestants as contestants
from common import quoted
from generate import ensure_file
from join_contestants import MATCH_TOTAL, Files, Timed, load, sql
from measure import Measurement, time_once
from workloads import MILLION, WORKLOADS, Documents, Order, Table

Contestant = Callable[[Files], AbstractContextManager[Timed]]

CUT_OFF_SECONDS = 30
LONGEST_REPEATED_SECONDS = 10
TRADES = {"l": Table(5 * MILLION, "symbols", Order.TIME, "v"), "r": Table(15 * MILLION, "symbols", Order.TIME, "p")}
LABELS = {
    "l": Table(2 * MILLION, "integers", Order.SHUFFLED, "v"),
    "r": Table(5 * MILLION, "integers", Order.SHUFFLED, "p"),
}
FEW_SHUFFLED = {**WORKLOADS["few-probes"].tables, "r": WORKLOADS["ticks-shuffled"].tables["r"]}


def files_of(tables: Mapping[str, Table | Documents], options: argparse.Namespace) -> Files:
    for table in tables.values():
        ensure_file(table, options.scale, options.data)
    return {name: options.data / table.file_name(options.scale) for name, table in tables.items()}


def compete(contestant: Contestant, files: Files, runs: int, results: Connection) -> None:
    with contestant(files) as timed:
        results.send("loaded")
        for _ in range(runs + 2 * (contestant is contestants.questdb_window)):  # the JVM compiles as it goes
            found = time_once("", timed)
            results.send(found)
            if found.seconds > LONGEST_REPEATED_SECONDS:
                break
    results.send(None)


def measure(contestant: Contestant, files: Files, runs: int) -> Measurement | None:
    """The best run in a process of its own, or None if it had to be cut off."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("spawn").Process(target=compete, args=(contestant, files, runs, sender))
    process.start()
    sender.close()
    receiver.recv()
    found: list[Measurement] = []
    while (in_time := receiver.poll(CUT_OFF_SECONDS)) and (latest := receiver.recv()):
        found.append(latest)
    if not in_time:
        process.kill()
    process.join()
    return min(found, key=lambda run: run.seconds, default=None)


def print_header(title: str, *columns: str) -> None:
    print(f"\n**{title}**\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def race(title: str, entries: dict[str, Contestant], files: Files, runs: int) -> None:
    """Every entry answers the same question, and is compared with the first."""
    print_header(title, "Engine", "Time", "Peak memory", "Against the first")
    first = None
    for name, contestant in entries.items():
        found = measure(contestant, files, runs)
        first = first or found
        assert first, f"{name} was cut off"
        if not found:
            print(f"| {name} | cut off at {CUT_OFF_SECONDS} s | | over {CUT_OFF_SECONDS / first.seconds:.0f}x |")
            continue
        if found.count != first.count or not math.isclose(found.total, first.total, rel_tol=1e-9):
            raise SystemExit(f"{title}: {name} answers {found}, and not {first}")
        memory = "" if contestant is contestants.questdb_window else f"{found.peak_megabytes:,.0f} MB"
        print(f"| {name} | {found.seconds:.3f} s | {memory} | {found.seconds / first.seconds:.1f}x |", flush=True)


def best_seconds(run: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def tolerance_and_nearest(options: argparse.Namespace) -> None:
    shapes = {
        name: WORKLOADS[name].tables for name in ("ticks", "ticks-by-symbol", "ticks-shuffled", "small-dimension")
    }
    matches = ["(l.ts >= r.ts)", "(l.ts >= r.ts) TOLERANCE INTERVAL 5 SECONDS", "(l.ts NEAREST r.ts)"]
    print_header("Against the plain join", "Workload", "From", "Plain", "TOLERANCE", "NEAREST")
    for name, tables in {**shapes, "few-probes, right shuffled": FEW_SHUFFLED}.items():
        for source in ("memory", "files"):
            with load("hitherto", files_of(tables, options), source == "memory") as db:
                queries = [
                    db.sql(f"{MATCH_TOTAL} FROM l LEFT ASOF JOIN r MATCH_CONDITION {match} USING (k)")
                    for match in matches
                ]
                plain, *others = (best_seconds(query.fetchall, options.runs + 1) for query in queries)
            ratios = " | ".join(f"{seconds / plain:.2f}x" for seconds in others)
            print(f"| {name} | {source} | {plain:.3f} s | {ratios} |", flush=True)


def window_join(options: argparse.Namespace) -> None:
    entries: dict[str, Contestant] = {
        "Hitherto, WINDOW JOIN": partial(sql, "hitherto", contestants.window_join_sql(1), True),
        "Hitherto, JOIN and GROUP BY": partial(sql, "hitherto", contestants.BAND_JOIN_SQL, True),
        "QuestDB": contestants.questdb_window,
        "Polars, rolling functions": contestants.polars_window,
        "DuckDB, window functions": partial(sql, "duckdb", contestants.WINDOW_FUNCTION_SQL, True),
        "DuckDB, JOIN and GROUP BY": partial(sql, "duckdb", contestants.BAND_JOIN_SQL, True),
    }
    race("avg, min and max within a second, 5M x 15M rows", entries, files_of(TRADES, options), options.runs)


def window_widths(options: argparse.Namespace) -> None:
    print_header("The same WINDOW JOIN with wider windows", "Either way", "Time")
    with load("hitherto", files_of(TRADES, options)) as db:
        for seconds in (1, 60, 3600):
            query = db.sql(contestants.window_join_sql(seconds))
            print(f"| {seconds} s | {best_seconds(query.fetchall, options.runs):.3f} s |", flush=True)


def markouts(options: argparse.Namespace) -> None:
    entries: dict[str, Contestant] = {
        "Hitherto": partial(sql, "hitherto", contestants.MARKOUT_SQL["hitherto"], True),
        "Polars": contestants.polars_markouts,
        "DuckDB": partial(sql, "duckdb", contestants.MARKOUT_SQL["duckdb"], True),
    }
    race("Markouts at five offsets, 5M x 15M rows", entries, files_of(TRADES, options), options.runs)


def two_axes(options: argparse.Namespace) -> None:
    """Every right row becomes known so long after its time, so each left row must pass over that much history."""
    print_header("Two time axes, 5M x 15M rows", "Known after", "Time")
    files = files_of(TRADES, options)
    with load("hitherto", files) as db:
        for seconds in (0, 60, 3600):
            known = f"(SELECT *, ts + INTERVAL {seconds} SECONDS AS known_at FROM r) r"
            join = f"{MATCH_TOTAL} FROM l LEFT ASOF JOIN {known} MATCH_CONDITION"
            query = db.sql(f"{join} (l.ts >= r.ts) ON l.k = r.k AND r.known_at <= l.ts")
            found, expected = query.fetchall()[0], db.sql(f"{join} (l.ts >= r.known_at) USING (k)").fetchall()[0]
            if found[0] != expected[0] or not math.isclose(found[1], expected[1]):
                raise SystemExit(f"Two time axes: {found}, and not {expected}")
            print(f"| {seconds} s | {best_seconds(query.fetchall, options.runs):.3f} s |", flush=True)


def feature_sets(options: argparse.Namespace) -> None:
    for count in (1, 10):
        entries: dict[str, Contestant] = {
            name: partial(sql, name.lower(), contestants.features_sql(name.lower(), count), False)
            for name in ("Hitherto", "DuckDB")
        }
        race(f"2M labels and {count} x 5M features, from files", entries, files_of(LABELS, options), options.runs)


def look_ups(options: argparse.Namespace) -> None:
    """Each query has probes of its own, so none finds its rows in the processor's cache."""
    files = files_of({"l": TRADES["l"], "r": WORKLOADS["ticks"].tables["r"]}, options)
    print_header("1,000 look-ups into a table of 40M rows", "Index", "Median time")
    with load("hitherto", files, keeps_indexes=True) as db:
        queries = []
        for number in range(21):
            probes = f"SELECT * FROM {quoted(files['l'])} ORDER BY xxhash64(ts, {number}) LIMIT 1000"
            db.sql(f"CREATE TABLE probes{number} AS {probes}")
            queries.append(
                f"{MATCH_TOTAL} FROM probes{number} l LEFT ASOF JOIN r MATCH_CONDITION (l.ts >= r.ts) USING (k)"
            )
        answers = []
        for keeps in ("false", "true"):
            db.sql(f"SET hitherto.asof.keepIndexes = {keeps}")
            runs = [time_once("", partial(lambda query: db.sql(query).fetchall()[0], query)) for query in queries]
            answers.append([(run.count, round(run.total, 4)) for run in runs])
            median = sorted(run.seconds for run in runs)[len(runs) // 2]
            print(f"| {'kept' if keeps == 'true' else 'none'} | {median * 1000:.2f} ms |", flush=True)
        print(f"| building it, once | {max(run.seconds for run in runs) * 1000:.0f} ms |")
    if answers[0] != answers[1]:
        raise SystemExit("Look-ups give other answers with an index")


def merge_asof(options: argparse.Namespace) -> None:
    entries: dict[str, Contestant] = {name: partial(contestants.merge_asof, name) for name in ("Hitherto", "pandas")}
    files = files_of(WORKLOADS["ticks"].tables, options)
    race("merge_asof on sorted pandas frames, 10M x 40M rows", entries, files, options.runs)


def run(options: argparse.Namespace) -> None:
    for part in (
        tolerance_and_nearest,
        window_join,
        window_widths,
        markouts,
        two_axes,
        feature_sets,
        look_ups,
        merge_asof,
    ):
        part(options)
