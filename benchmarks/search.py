"""The search on recorded sweeps, beside random choice, the best fixed setting and the oracle."""

import random
from collections import defaultdict
from pathlib import Path
from statistics import mean

from harness import WATTUNE, recordings, run, scratch, table, wattune_json

LIMITS = (5, 10)


def random_saving(path: Path, limit: float, budget: int) -> float:
    """The mean saving of trying the default and other settings at random."""
    with scratch():
        run(WATTUNE, "import", path)
        rows = wattune_json("export")["measurements"]
    default = {knob: max(row["setting"][knob] for row in rows) for knob in rows[0]["setting"]}
    by_workload = defaultdict(list)
    for row in rows:
        by_workload[row["workload"]].append(row)
    pick, means = random.Random(0), []
    for own in by_workload.values():
        for base in [row for row in own if row["setting"] == default]:
            savings = [
                1 - row["energy_j"] / base["energy_j"] if row["time_s"] <= (1 + limit) * base["time_s"] else 0
                for row in own
                if row is not base
            ]
            means.append(mean(max([0, *pick.sample(savings, min(budget - 1, len(savings)))]) for _ in range(200)))
    return mean(means)


def shares(path: Path, limit: int) -> list[float]:
    four, six = (
        wattune_json("tune", "--replay", path, "--max-slowdown", f"{limit}%", "--budget", budget)["summary"][0]
        for budget in (4, 6)
    )
    savings = [
        four["mean_saving"],
        six["mean_saving"],
        random_saving(path, limit / 100, 6),
        six["best_fixed"]["saving"],
    ]
    return [six["oracle_saving"], *(saving / six["oracle_saving"] for saving in savings)]


def main() -> None:
    paths = recordings("nv-dvfs/*.csv") + recordings("sweeps/*.csv")
    figures = {path.stem: list(map(mean, zip(*(shares(path, limit) for limit in LIMITS)))) for path in paths}
    figures["mean"] = list(map(mean, zip(*figures.values())))
    titles = ("Sweep", "Oracle's saving", "Search, 4 settings", "Search, 6", "Random, 6", "Best fixed setting")
    table(titles, ([name, *(f"{value:.1%}" for value in values)] for name, values in figures.items()))
