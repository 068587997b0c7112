"""The search of kernels' parameters on recorded spaces, beside random choice and Kernel Tuner."""

import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean

from harness import peer_python, recordings, run, scratch, table, wattune_json

BUDGETS = (50, 100)
PRIOR_BUDGET = 20
SEEDS = 20
PRIOR_SEEDS = 10
PEER = "kernel_tuner==1.4.0"
PEER_SEEDS = {"diff_evo": 20, "genetic_algorithm": 20, "pso": 20, "bayes_opt": 5}
# The search's constants were chosen on these, and the other recordings were held out.
TUNED_ON = {"convolution": ("A100", "A4000", "MI250X", "W7800"), "dedispersion": ("A100", "MI250X")}


def share(path: Path, budget: int, seeds: int, *options: object) -> float:
    words = ("--replay", path, "--objective", "time", "--budget", budget, *options)
    results = [wattune_json("tune", *words, "--seed", seed)["results"][0] for seed in range(seeds)]
    return mean(float(result["share_of_optimum"]) for result in results)


def peer_shares(python: Path, strategy: str, path: Path) -> list[float]:
    script = Path(__file__).parent / "peers/kernel_tuner_search.py"
    (constraints,) = recordings(f"kernels/t1/{path.parent.name}.json")
    return list(
        map(float, json.loads(run(python, script, strategy, PEER_SEEDS[strategy], path, constraints, *BUDGETS)))
    )


def prior_shares(path: Path) -> list[float]:
    prior = [word for other in sorted(path.parent.glob("*.gz")) if other != path for word in ("--prior", other)]
    return [share(path, PRIOR_BUDGET, SEEDS), share(path, PRIOR_BUDGET, PRIOR_SEEDS, *prior)]


def row(name: str, groups: Sequence[Sequence[Path]], shares_of: Callable[[Path], list[float]]) -> list[str]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [name, *(f"{mean(column):.3f}" for group in groups for column in zip(*pool.map(shares_of, group)))]


def main() -> None:
    paths = [path for kernel in TUNED_ON for path in recordings(f"kernels/{kernel}/*.json.gz")]
    tuned_on = [path for path in paths if path.name.split(".")[0] in TUNED_ON[path.parent.name]]
    groups = {"Tuned on": tuned_on, "Held out": [path for path in paths if path not in tuned_on]}
    both, python = list(groups.values()), peer_python(PEER)
    with scratch():
        os.environ["OMP_NUM_THREADS"] = "1"  # the recordings already share out the cores
        rows = [
            row("Wattune", both, lambda path: [share(path, budget, SEEDS) for budget in BUDGETS]),
            row(
                "Random", both, lambda path: [share(path, budget, SEEDS, "--strategy", "random") for budget in BUDGETS]
            ),
            *(row(f"Kernel Tuner, {name}", both, partial(peer_shares, python, name)) for name in PEER_SEEDS),
        ]
        table(["Share of the optimum", *(f"{name}, {budget} trials" for name in groups for budget in BUDGETS)], rows)
        table(
            (f"{PRIOR_BUDGET} trials", "No prior", "The other devices as prior"),
            (row(name, [group], prior_shares) for name, group in groups.items()),
        )
