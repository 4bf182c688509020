"""RESAMPLE, the counter totals and the weighted averages, against references that go one sample at a time."""

import random
from itertools import pairwise

import pandas as pd
import pyarrow as pa
import pytest

import hitherto

SEEDS = range(25)
SETTINGS = [{}, {"hitherto.batchRows": "3", "hitherto.morselRows": "7", "hitherto.threads": "3"}]


def connect_with_samples(rng, value):
    rows = [
        {"id": i, "k": rng.choice(["a", "b", None]), "t": rng.choice([None, *range(-30, 60)]), "v": value()}
        for i in range(rng.randrange(70))
    ]
    if rng.random() < 0.5:
        rows.sort(key=lambda row: row["t"] or 0)
    schema = pa.schema([("id", pa.int64()), ("k", pa.string()), ("t", pa.int64()), ("v", pa.int64())])
    db = hitherto.connect(conf={"spark.sql.session.timeZone": "UTC", **rng.choice(SETTINGS)})
    db.register("samples", pa.Table.from_pylist(rows, schema))
    return db, rows


def series_of(rows, key):
    present = [(row["t"], row["v"]) for row in rows if row["k"] == key and None not in (row["t"], row["v"])]
    return sorted(present, key=lambda sample: sample[0])


def filled(series, point, method, gap):
    before = [sample for sample in series if sample[0] <= point]
    after = [sample for sample in series if sample[0] > point]
    if before and before[-1][0] == point:
        return before[-1][1]
    if method == "-1":
        return -1
    if not before:
        return None
    start, value = before[-1]
    if method == "PREVIOUS":
        return value if point - start <= gap else None
    if not after or after[0][0] - start > gap:
        return None
    return value + (after[0][1] - value) * (point - start) / (after[0][0] - start)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("method", ["PREVIOUS", "LINEAR", "-1"])
def test_resample(seed, method):
    rng = random.Random(seed)
    db, rows = connect_with_samples(rng, lambda: rng.choice([None, *range(9)]))
    step, gap, bounds = rng.randint(1, 9), rng.choice([0, 4, 11, 999]), rng.choice([None, (-41, 17), (5, 70)])
    time, distance, number = rng.choice(
        [("{}", "{}", "t"), ("timestamp_seconds({})", "INTERVAL {} SECONDS", "unix_seconds(t)")]
    )
    between = f"BETWEEN {time.format(bounds[0])} AND {time.format(bounds[1])}" if bounds else ""
    tolerance = f"TOLERANCE {distance.format(gap)}" if gap < 999 else ""
    got = db.sql(f"""SELECT k, {number}, v FROM (SELECT k, {time.format("t")} t, v FROM samples)
                     RESAMPLE (t EVERY {distance.format(step)} {between} PARTITION BY k FILL {method} {tolerance})""")
    expected = []
    for key in [key for key in (None, "a", "b") if any(row["k"] == key for row in rows)]:
        times = [row["t"] for row in rows if row["k"] == key and row["t"] is not None]
        first, last = bounds or (min(times, default=1) + -min(times, default=1) % step, max(times, default=0))
        series = series_of(rows, key)
        expected += [(key, t, pytest.approx(filled(series, t, method, gap))) for t in range(first, last + 1, step)]
    assert got.fetchall() == expected


def increase(series):
    total = 0
    for (_, before), (_, after) in pairwise(series):
        if before - after > 128:
            total += after + 256 - before
        else:
            total += after if after < 0.75 * before else after - before
    return max(total, 0) if len(series) > 1 else None


def span(series):
    return series[-1][0] - series[0][0] if series else 0


def rate(series):
    return increase(series) / span(series) if span(series) else None


def area_average(height):
    def average(series):
        if not span(series):
            return series[-1][1] if series else None
        return sum(height(a[1], b[1]) * (b[0] - a[0]) for a, b in pairwise(series)) / span(series)

    return average


def decayed_average(series):
    weights = [0.5 ** ((series[-1][0] - time) / 7) for time, _ in series]
    return (
        sum(weight * value for weight, (_, value) in zip(weights, series, strict=True)) / sum(weights)
        if series
        else None
    )


AGGREGATES = {
    "counter_increase(v, t, 8, 0.75)": increase,
    "counter_increase(double(v), t, threshold => 0.75, width => 8)": increase,
    "float(counter_increase(CAST(v AS DECIMAL(25, 2)), t, 8, 0.75))": increase,
    "counter_rate(v, t, 8, 0.75)": rate,
    "counter_rate(v, timestamp_seconds(t), 8, 0.75)": rate,
    "time_weighted_avg(v, t)": area_average(lambda before, _: before),
    "time_weighted_avg(v, t, 'linear')": area_average(lambda before, after: (before + after) / 2),
    "ewma(v, t, 7)": decayed_average,
    "ewma(v, timestamp_seconds(t), INTERVAL 7 SECONDS)": decayed_average,
}


@pytest.mark.parametrize("seed", SEEDS)
def test_aggregates_of_groups(seed):
    rng = random.Random(seed)
    db, rows = connect_with_samples(rng, lambda: rng.choice([None, *range(0, 256, 5)]))
    for key, *results in db.sql(f"SELECT k, {', '.join(AGGREGATES)} FROM samples GROUP BY k").fetchall():
        assert results == pytest.approx([reference(series_of(rows, key)) for reference in AGGREGATES.values()])


@pytest.mark.parametrize("seed", SEEDS)
def test_aggregates_of_frames(seed):
    rng = random.Random(seed)
    db, rows = connect_with_samples(rng, lambda: rng.choice([None, *range(0, 256, 5)]))
    calls = {call: reference for call, reference in AGGREGATES.items() if not call.startswith("float")}
    items = ", ".join(f"{call} OVER w" for call in calls)
    for reach in (12, 1000):
        frame = f"RANGE {'UNBOUNDED' if reach == 1000 else reach} PRECEDING"
        query = f"SELECT k, t, {items} FROM samples WHERE t IS NOT NULL WINDOW w AS (PARTITION BY k ORDER BY t {frame})"
        for key, time, *results in db.sql(query).fetchall():
            series = [sample for sample in series_of(rows, key) if time - reach <= sample[0] <= time]
            assert results == pytest.approx([reference(series) for reference in calls.values()])


def test_ewma_agrees_with_pandas():
    rng = random.Random(1)
    times = pd.to_datetime(sorted(rng.sample(range(10**6), 200)), unit="s")
    frame = pd.DataFrame({"ts": times, "v": [rng.random() for _ in times]})
    db = hitherto.connect()
    db.register("samples", frame)
    got = db.sql("SELECT ewma(v, ts, INTERVAL 3 HOURS) OVER (ORDER BY ts) FROM samples").fetchall()
    assert [row[0] for row in got] == pytest.approx(list(frame.v.ewm(halflife="3h", times=times).mean()))
