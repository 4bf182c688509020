"""merge_asof and `hitherto asof`, against pandas on seeded random frames."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import hitherto

TIMES = {
    "int": (lambda ticks: ticks, int),
    "uint": (lambda ticks: ticks.astype("uint64"), int),
    "float": (lambda ticks: ticks / 7, lambda ticks: ticks / 7),
    "nanoseconds": (lambda ticks: pd.to_datetime(ticks + 10**18, unit="ns"), pd.Timedelta),
    "zoned": (
        lambda ticks: pd.to_datetime(ticks * 60 + 1_792_890_000, unit="s", utc=True).tz_convert("Europe/Berlin"),
        lambda ticks: datetime.timedelta(minutes=ticks),
    ),
    "duration": (lambda ticks: pd.to_timedelta(ticks, unit="ns"), pd.Timedelta),
}
DIRECTIONS = ["backward", "forward", "nearest"]


def random_frame(random, kind, span):
    rows = random.choice([0, 3, 40, 300])
    return pd.DataFrame(
        {
            "ts": TIMES[kind][0](np.sort(random.integers(0, span, rows))),
            "symbol": pd.array(random.choice(["a", "b", "a longer symbol", None], rows), dtype="str"),
            "venue": random.integers(0, 3, rows),
            "size": random.integers(0, 100, rows),
            "flag": random.random(rows) < 0.5,
            "grade": pd.Categorical(random.choice(["x", "y"], rows), categories=["y", "x"]),
            "count": pd.array(random.integers(0, 9, rows), dtype="Int16"),
            "anything": pd.Series([(row, "tuple") for row in range(rows)], dtype=object),
        }
    )


def random_case(seed):
    random = np.random.default_rng(seed)
    kind, span = random.choice(list(TIMES)), random.choice([10, 2000])
    options = {
        "by": [None, "symbol", ["venue", "symbol"], "grade"][random.integers(4)],
        "direction": DIRECTIONS[random.integers(3)],
        "allow_exact_matches": bool(random.integers(3)),
        "tolerance": TIMES[kind][1](int(random.integers(span // 5))) if random.integers(2) else None,
    }
    return random_frame(random, kind, span), random_frame(random, kind, span), options


@pytest.mark.parametrize("seed", range(80))
def test_agrees_with_pandas_in_any_order_of_the_left(seed):
    left, right, options = random_case(seed)
    expected = pd.merge_asof(left, right, on="ts", **options)
    order = np.random.default_rng(seed).permutation(len(left))
    got = hitherto.merge_asof(left.iloc[order], right, on="ts", **options)
    assert_frame_equal(got, expected.iloc[order].reset_index(drop=True))


@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pl.from_pandas])
@pytest.mark.parametrize("seed", range(8))
def test_polars_and_arrow_frames_stay_so(convert, seed):
    *frames, options = random_case(seed)
    left, right = (frame.drop(columns=["anything", "flag", "size"]) for frame in frames)
    got = hitherto.merge_asof(convert(left), convert(right), on="ts", **options)
    expected = convert(pd.merge_asof(left, right, on="ts", **options))
    assert type(got) is type(expected)
    assert pa.table(got).to_pylist() == pa.table(expected).to_pylist()


TRADES = pd.DataFrame({"ts": [1, 5, 10], "k": ["a", "b", "a"], "v": [1.5, 2.5, 3.5]}, index=[7, 8, 9])
QUOTES = pd.DataFrame({"at": [2, 3, 7], "key": ["b", "a", "a"], "v": [10, 20, 30]})


@pytest.mark.parametrize(
    ("left", "right", "options"),
    [
        (TRADES, QUOTES, {"left_on": "ts", "right_on": "at", "left_by": "k", "right_by": "key"}),
        (TRADES, QUOTES, {"left_on": "ts", "right_on": "at", "suffixes": (None, "_quote")}),
        (TRADES.set_index("ts"), QUOTES.set_index("at"), {"left_index": True, "right_index": True}),
        (TRADES, QUOTES.set_index("at"), {"left_on": "ts", "right_index": True}),
        (TRADES.set_index("ts"), QUOTES, {"left_index": True, "right_on": "at"}),
        (TRADES.set_index("ts"), QUOTES.set_index("at").rename_axis("ts"), {"on": "ts"}),
        (TRADES, QUOTES.set_index("at").rename_axis("ts"), {"on": "ts"}),
        (TRADES.set_index("ts"), QUOTES.rename(columns={"at": "ts"}), {"on": "ts"}),
        (TRADES.set_index("ts")["v"], QUOTES.set_index("at")["key"], {"left_index": True, "right_index": True}),
        (TRADES[["ts", "k"]], QUOTES.rename(columns={"at": "ts"}), {}),
    ],
)
def test_names_and_indexes_are_those_of_pandas(left, right, options):
    assert_frame_equal(hitherto.merge_asof(left, right, **options), pd.merge_asof(left, right, **options))


def test_the_right_needs_no_order_and_a_missing_time_has_no_match():
    left, right = pd.DataFrame({"ts": [9.0, None, 2.0]}), pd.DataFrame({"ts": [8.0, None, 1.0], "v": [1, 2, 3]})
    assert hitherto.merge_asof(left, right, on="ts")["v"].fillna(0).tolist() == [1, 0, 3]


@pytest.mark.parametrize(
    "options",
    [
        {"on": "ts", "tolerance": -1},
        {"on": "ts", "tolerance": datetime.timedelta(seconds=1)},
        {"on": "ts", "direction": "sideways"},
        {"on": "ts", "left_on": "ts"},
        {"on": "ts", "left_by": "k"},
        {"on": "ts", "suffixes": ("", "")},
        {"on": "k"},
        {"left_on": "ts"},
        {},
    ],
)
def test_bad_arguments_are_value_errors(options):
    with pytest.raises(ValueError, match=r"\.$"):
        hitherto.merge_asof(TRADES, TRADES, **options)


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_the_shell_joins_two_files(shell, tmp_path, direction):
    left_path, right_path, out = tmp_path / "it's.csv", tmp_path / "quotes.parquet", tmp_path / "out.parquet"
    left = TRADES.assign(ts=pd.to_datetime(TRADES["ts"], unit="s", utc=True)).rename(columns={"k": "a `key`"})
    right = QUOTES.assign(at=pd.to_datetime(QUOTES["at"], unit="s", utc=True)).rename(columns={"at": "ts"})
    left.to_csv(left_path, index=False)
    right.to_parquet(right_path)
    options = ["--on", "ts", "--by", "a `key`=key", "--direction", direction, "--tolerance", "2 seconds"]
    assert shell("asof", left_path, right_path, *options, "-o", out)[::2] == (0, "")
    expected = pd.merge_asof(
        left, right, on="ts", left_by="a `key`", right_by="key", direction=direction, tolerance=pd.Timedelta("2s")
    )
    assert_frame_equal(pd.read_parquet(out), expected, check_dtype=False)


@pytest.mark.parametrize("arguments", [[], ["a.csv", "b.csv"], ["a.csv", "b.csv", "--on", "ts", "--direction", "up"]])
def test_the_shell_refuses_an_incomplete_join(shell, arguments):
    status, _, message = shell("asof", *arguments)
    assert status == 1
    assert "INVALID_ARGUMENT" in message


def test_a_misspelt_column_suggests_the_right_one():
    frame = pd.DataFrame({"ts": [1], "symbol": ["a"]})
    with pytest.raises(KeyError, match=r"left frame has no column `symbl`\. Did you mean `symbol`"):
        hitherto.merge_asof(frame, frame, on="ts", by="symbl")
