"""Draws the as-of joins' speed-ups as an SVG, from the Markdown tables that the queries suite prints.

python bench/chart.py docs/benchmarks.md > docs/speed.svg
"""

import argparse
import math
import statistics
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

RATIO_HEADING = "Against the fastest peer"
FIRST_WORKLOAD = "ticks"
# Each colour has a contrast of at least 3:1 with white and with near black, so no background is drawn.
SERIES = (("From memory", "#2f81f7"), ("From Parquet", "#d9730d"))
INK = "#768390"
WIDTH, LEFT, RIGHT, TOP, BOTTOM = 720, 130, 50, 66, 30
BAR, GROUP = 12, 36

SpeedUps = dict[str, float]


def tables(markdown: str) -> Iterator[list[list[str]]]:
    for block in markdown.split("\n\n"):
        lines = [line for line in block.splitlines() if line.startswith("|")]
        if len(lines) > 2:
            yield [[cell.strip(" *`") for cell in line.strip("|").split("|")] for line in lines]


def read_speed_ups(markdown: str) -> list[SpeedUps]:
    """The first table of as-of workloads is from memory, and the second from files."""
    found = [
        {row[0]: float(row[-1].removesuffix("x")) for row in rows}
        for heading, _, *rows in tables(markdown)
        if heading[-1] == RATIO_HEADING and rows[0][0] == FIRST_WORKLOAD
    ][: len(SERIES)]
    if len(found) < len(SERIES) or found[0].keys() != found[1].keys():
        raise SystemExit(f"Expected two tables of the same workloads, from '{FIRST_WORKLOAD}' on, with their ratios.")
    return found


def label(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{BAR}" rx="2" fill="{colour}"/>'


def legend(series: list[SpeedUps]) -> Iterator[str]:
    title = "ASOF JOIN: times faster than the fastest of DuckDB, Polars, ClickHouse and pandas"
    yield label(10, 20, title, 'font-size="14" font-weight="bold"')
    for index, ((name, colour), ratios) in enumerate(zip(SERIES, series, strict=True)):
        x = LEFT + 280 * index
        yield box(x, 34, BAR, colour)
        yield label(x + BAR + 6, 44, f"{name}, geometric mean {statistics.geometric_mean(ratios.values()):.1f}x")


def axis(most: float, scale: float, bottom: int) -> Iterator[str]:
    step = 5 * math.ceil(most / 40)
    for ratio in (1, *range(step, int(most) + 1, step)):
        x = LEFT + ratio * scale
        style = 'stroke-dasharray="3 3"' if ratio == 1 else 'opacity="0.25"'
        yield f'<path d="M{x:.1f} {TOP - 6}V{bottom}" stroke="{INK}" {style}/>'
        yield label(x, bottom + 16, f"{ratio}x", 'text-anchor="middle"')


def bars(series: list[SpeedUps], scale: float) -> Iterator[str]:
    for row, workload in enumerate(series[0]):
        top = TOP + row * GROUP
        yield label(LEFT - 8, top + BAR + 5, workload, 'text-anchor="end"')
        for index, ((_, colour), ratios) in enumerate(zip(SERIES, series, strict=True)):
            ratio, y = ratios[workload], top + index * (BAR + 2)
            yield box(LEFT, y, ratio * scale, colour)
            yield label(LEFT + max(ratio, 1) * scale + 5, y + BAR - 2, f"{ratio:.1f}x", f'fill="{colour}"')


def draw(series: list[SpeedUps]) -> str:
    most = max(ratio for ratios in series for ratio in ratios.values())
    scale = (WIDTH - LEFT - RIGHT) / most
    bottom = TOP + len(series[0]) * GROUP
    height = bottom + BOTTOM
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join([opening, *legend(series), *axis(most, scale, bottom), *bars(series, scale), "</svg>"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", type=Path, help="a Markdown file that holds the suite's tables")
    print(draw(read_speed_ups(parser.parse_args().tables.read_text())))
