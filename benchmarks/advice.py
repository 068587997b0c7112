"""Fits the estimate that `auto` gives without permission, and scores it on programs that the fit has not seen.

The rows that it prints are those of src/live/record/advice.cpp.
"""

import csv
import math
import statistics
from collections import defaultdict
from pathlib import Path

from harness import recordings

LIMITS = [0.02, 0.05, 0.1, 0.2, 0.4]
# The range reaches this many standard deviations to each side, which holds four fifths of a normal distribution.
REACH = 1.28

Sweep = list[dict[str, float]]
Point = tuple[float, float]


def read_sweeps(path: Path) -> list[Sweep]:
    sweeps: dict[str, Sweep] = defaultdict(list)
    with path.open() as file:
        for row in csv.DictReader(file):
            sweeps[row["workload"]].append(
                {name: float(row[name]) for name in ("core_mhz", "time_s", "power_w", "mem_util_pct")}
            )
    return [sorted(sweep, key=lambda row: -row["core_mhz"]) for sweep in sweeps.values()]


def point_of(sweep: Sweep, limit: float) -> Point:
    """The memory's utilisation at the default, and the logarithm of the best saving within the limit."""
    default = sweep[0]
    least_j = min(row["time_s"] * row["power_w"] for row in sweep if row["time_s"] <= (1 + limit) * default["time_s"])
    return default["mem_util_pct"] / 100, math.log(max(0.005, 1 - least_j / default["time_s"] / default["power_w"]))


def fit(points: list[Point]) -> tuple[float, float, float]:
    slope, intercept = statistics.linear_regression(*zip(*points, strict=True))
    squares = sum((y - intercept - slope * x) ** 2 for x, y in points)
    return intercept, slope, REACH * math.sqrt(squares / (len(points) - 2))


def main() -> None:
    sweeps = read_sweeps(recordings("activity/a100-busy.csv")[0])
    print("| Limit | Programs within their range, each left out of the fit | Mean width | Row |\n|---|---|---|---|")
    for limit in LIMITS:
        points = [point_of(sweep, limit) for sweep in sweeps]
        held, widths = 0, []
        for left_out, (x, y) in enumerate(points):
            intercept, slope, reach = fit(points[:left_out] + points[left_out + 1 :])
            held += abs(y - intercept - slope * x) <= reach
            widths.append(math.exp(intercept + slope * x) * 2 * math.sinh(reach))
        row = ", ".join(f"{number:.2f}" for number in fit(points))
        width = f"{100 * statistics.mean(widths):.1f} points"
        print(f"| {limit:.0%} | {held} of {len(points)} | {width} | `{{{limit}, {row}}}` |")
