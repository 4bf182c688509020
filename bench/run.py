"""Runs the benchmark suites, each of which prints Markdown tables."""

import argparse
import importlib
import sys
from pathlib import Path

from engines import ENGINES
from workloads import WORKLOADS

ROOT = Path(__file__).resolve().parent.parent

# Each is a module here with a function run(options).
SUITES = [
    "queries",
    "shapes",
    "interfaces",
    "spill",
    "tables",
    "cdc",
    "joins",
    "streams",
    "live",
    "cluster",
    "connect",
    "results",
    "files",
    "kafka",
]


def main() -> None:
    default_data = ROOT / "build" / "bench-data"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--scale", type=float, default=1.0, help="the share of the full row counts to use")
    parser.add_argument("--runs", type=int, default=2, help="the best of this many is reported")
    parser.add_argument("--data", type=Path, default=default_data, help="where files are kept")
    queries = parser.add_argument_group("the queries suite")
    queries.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), metavar="NAME")
    queries.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    queries.add_argument("--sources", nargs="+", choices=["memory", "files"], default=["memory", "files"])
    options = parser.parse_args()
    sys.path.append(str(ROOT / "tools"))  # the scripts that start brokers and clusters
    for suite in options.suites:
        importlib.import_module(suite).run(options)


if __name__ == "__main__":
    main()
