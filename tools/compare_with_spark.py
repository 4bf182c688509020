"""Runs random queries on Spark, on Hitherto, and on Hitherto without its optimiser, and prints those that differ."""

import argparse
import contextlib
import io
import random
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from typing import Any

from random_sql import Generator
from record import error_class, start_spark

import hitherto

QUERIES_PER_SEED = 100
MOST_ROWS = 1_000
# Compiling each query would take most of Spark's time.
INTERPRETED = {"spark.sql.codegen.wholeStage": "false", "spark.sql.codegen.factoryMode": "NO_CODEGEN"}


@dataclass(frozen=True)
class Outcome:
    columns: list[tuple[str, str]] | None  # None if the query was refused before it ran
    rows: list[list[str]] | None = None  # None if it failed
    error: str = ""


def spelt_briefly(cell: str) -> str:
    """Before version 19, Java prints some doubles with a digit that they do not need."""
    return re.sub(r"\d\.\d{15,}E-?\d+", lambda number: repr(float(number[0])), cell.rstrip())


def ask(engine: Any, sql: str) -> Outcome:
    columns = None
    try:
        result = engine.sql(sql)
        columns = result.dtypes
        with contextlib.redirect_stdout(io.StringIO()) as shown:
            result.show(MOST_ROWS, truncate=False)
    except Exception as error:
        name = error.error_class if isinstance(error, hitherto.Error) else error_class(error)
        return Outcome(columns, error=name.split(".")[0])
    lines = [line for line in shown.getvalue().split("\n") if line.startswith("|")]
    return Outcome(columns, sorted(list(map(spelt_briefly, line.split("|"))) for line in lines[1:]))


def judge(expected: Outcome, got: Outcome) -> str:
    """Which of several faults is met first, and whether a value that nothing needs is computed, SQL leaves open."""
    if expected == got:
        return "same"
    if expected.columns is None or got.columns is None:
        return "REFUSED" if got.columns is None else "ACCEPTED"
    if expected.rows is not None and got.rows is not None and expected.rows != got.rows:
        return "ROWS"
    if expected.columns != got.columns:
        return "NAMES" if [kind for _, kind in expected.columns] == [kind for _, kind in got.columns] else "TYPES"
    if expected.error:
        return "another fault first" if got.error else "fault avoided"
    return "FAILED"


def compare_seed(spark: Any, seed: int, verdicts: Counter[str]) -> None:
    generator = Generator(random.Random(seed))
    ours, unoptimised = hitherto.connect(), hitherto.connect(conf={"hitherto.optimizer.disabledRules": "all"})
    for statement in generator.setup():
        for engine in (spark, ours, unoptimised):
            engine.sql(statement)
    for number in range(QUERIES_PER_SEED):
        sql = generator.query()
        expected, got = ask(spark, sql), ask(ours, sql)
        verdict = judge(expected, got)
        if not verdict.isupper():
            plain = ask(unoptimised, sql)
            if judge(plain, got).isupper():
                verdict, expected = "OPTIMISER", plain
        verdicts[verdict] += 1
        if verdict.isupper():
            print(
                f"{verdict} at seed {seed}, query {number}: {sql}\n  expected {expected}\n  got      {got}", flush=True
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=20_000)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as warehouse:
        spark = start_spark(warehouse)
        for key, value in INTERPRETED.items():
            spark.conf.set(key, value)
        for seed in range(options.first_seed, options.first_seed + options.queries // QUERIES_PER_SEED):
            compare_seed(spark, seed, verdicts)
    print(dict(verdicts))
    sys.exit(any(verdict.isupper() for verdict in verdicts))


if __name__ == "__main__":
    main()
