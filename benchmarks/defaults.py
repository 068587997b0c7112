"""Defaults on a GPU that was left out, for each rule, and how the time to pick them grows."""

import json
import random
from pathlib import Path
from statistics import geometric_mean

from harness import WATTUNE, recordings, scratch, table, usage, wattune_json


def write_cache(path: Path, pick: random.Random) -> Path:
    settings = [dict(zip("abcd", map(int, f"{number:04}"))) for number in range(10_000)]
    entries = {str(i): setting | {"time": pick.uniform(1, 9)} for i, setting in enumerate(settings)}
    path.write_text(
        json.dumps({"device_name": path.name, "kernel_name": "k", "tune_params_keys": list("abcd"), "cache": entries})
    )
    return path


def main() -> None:
    paths = recordings("kernels/convolution/*") + recordings("kernels/dedispersion/*")
    with scratch() as folder:
        scores = []
        for rule in ("wattune", "clblast", "clblast-2016"):
            held_out = [
                kernel["leave_one_out"] for kernel in wattune_json("defaults", *paths, "--rule", rule)["kernels"]
            ]
            scores.append(
                (rule, *(f"{geometric_mean(s[field] for s in held_out):.3f}" for field in ("default", "shortlist")))
            )
        table(("Rule", "Default", "Best of 3"), scores)
        pick = random.Random(0)
        caches = [write_cache(folder / f"gpu{i}", pick) for i in range(200)]
        costs = {count: usage(WATTUNE, "defaults", *caches[:count]) for count in (20, 200)}
        table(
            ("Devices of 10,000 settings", "Time", "Peak memory"),
            [(n, f"{c.wall_s:.1f} s", f"{c.peak_mb:.0f} MB") for n, c in costs.items()],
        )
