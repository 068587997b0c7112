"""The search on recorded sweeps, beside random choice, the best fixed setting and the oracle."""

import csv
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from harness import WATTUNE, recordings, run, scratch, table, wattune_json

LIMITS = (5, 10)


def read_sweep(path: Path) -> tuple[Any, dict[str, list[Any]]]:
    """The default setting, and each workload's rows."""
    with scratch():
        run(WATTUNE, "import", path)
        rows = wattune_json("export")["measurements"]
    by_workload = defaultdict(list)
    for row in rows:
        by_workload[row["workload"]].append(row)
    return {knob: max(row["setting"][knob] for row in rows) for knob in rows[0]["setting"]}, by_workload


def random_saving(path: Path, limit: float, budget: int) -> float:
    """The mean saving of trying the default and other settings at random."""
    default, by_workload = read_sweep(path)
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


def write_sparse(path: Path, target: Path) -> None:
    """What a store holds after tuning each workload: the settings that the search tried, here with 1% noise."""
    by_workload, noise = read_sweep(path)[1], random.Random(0)
    with target.open("w") as file:
        rows = [
            row | {name: row[name] * noise.gauss(1, 0.01) for name in ("time_s", "energy_j")}
            for result in wattune_json("tune", "--replay", path)["results"]
            for row in by_workload[result["workload"]]
            if row["setting"] in result["tried"]
        ]
        writer = csv.writer(file)
        writer.writerow(["device", "workload", "time_s", "energy_j", *rows[0]["setting"]])
        for row in rows:
            writer.writerow([row["device"], row["workload"], row["time_s"], row["energy_j"], *row["setting"].values()])


def prior_shares(path: Path, limit: int) -> list[float]:
    """With three settings. `tune` leaves the tuned workload out of the prior."""
    with scratch() as folder:
        write_sparse(path, folder / "sparse.csv")
        options = ("--replay", path, "--max-slowdown", f"{limit}%", "--budget", 3)
        summaries = [
            wattune_json("tune", *options, "--prior", prior)["summary"][0]
            for prior in ("none", folder / "sparse.csv", path)
        ]
    return [summary["mean_saving"] / summary["oracle_saving"] for summary in summaries]


def show(titles: Sequence[str], figures_of: Callable[[Path, int], list[float]]) -> None:
    paths = recordings("nv-dvfs/*.csv") + recordings("sweeps/*.csv")
    figures = {path.stem: list(map(mean, zip(*(figures_of(path, limit) for limit in LIMITS)))) for path in paths}
    figures["mean"] = list(map(mean, zip(*figures.values())))
    table(titles, ([name, *(f"{value:.1%}" for value in values)] for name, values in figures.items()))


def main() -> None:
    show(("Sweep", "Oracle's saving", "Search, 4 settings", "Search, 6", "Random, 6", "Best fixed setting"), shares)
    show(("Sweep", "3 settings, no prior", "Sparse prior", "Whole sweeps as prior"), prior_shares)
