"""Kernel Tuner in simulation mode. STRATEGY SEEDS CACHE T1_FILE BUDGET... gives its mean shares of the optimum."""

import contextlib
import gzip
import importlib
import json
import random
import sys
import tempfile
import warnings
from pathlib import Path
from statistics import mean
from typing import Any

import numpy

kernel_tuner = importlib.import_module("kernel_tuner")

strategy, seeds, path, t1_path, *budget_words = sys.argv[1:]
budgets = list(map(int, budget_words))
text = gzip.decompress(Path(path).read_bytes()).decode()
recorded = json.loads(text)
conditions = json.loads(Path(t1_path).read_text())["ConfigurationSpace"]["Conditions"]
names = recorded["tune_params_keys"]


def key(row: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(row[name] for name in names)


times = {key(row): row["time"] for row in recorded["cache"].values()}
best = min(time for time in times.values() if isinstance(time, float))


def share(cache: Path, budget: int, seed: int) -> float:
    random.seed(seed)
    numpy.random.seed(seed)
    results, _ = kernel_tuner.tune_kernel(
        recorded["kernel_name"],
        f"__global__ void {recorded['kernel_name']}() {{}}",
        recorded["problem_size"],
        [],
        recorded["tune_params"],
        restrictions=[condition["Expression"] for condition in conditions],
        strategy=strategy,
        strategy_options={"max_fevals": budget},
        cache=str(cache),
        simulation_mode=True,
        quiet=True,
    )
    tried = [setting for setting in dict.fromkeys(map(key, results)) if setting in times][:budget]
    return max((best / times[setting] for setting in tried if isinstance(times[setting], float)), default=0.0)


warnings.simplefilter("ignore")
with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
    cache = Path(folder) / "cache.json"
    cache.write_text(text)
    shares = [mean(share(cache, budget, seed) for seed in range(int(seeds))) for budget in budgets]
print(json.dumps(shares))
