"""Prints the relative error of Zeus's energy windows and of ours, for known loads on the stand-in GPU."""

import json
import random
import subprocess
import sys
import time

from zeus.monitor import ZeusMonitor

import wattune

LOAD_W, IDLE_W = 300, 50
tool, seconds, repeats = sys.argv[1], float(sys.argv[2]), int(sys.argv[3])
monitor, pick = ZeusMonitor(gpu_indices=[0], cpu_indices=[]), random.Random(0)


def load() -> None:
    subprocess.run([tool, "draw", "0", f"{seconds}:{LOAD_W}"], check=True)


def error(joules: float | None, window_s: float) -> float | None:
    return None if joules is None else abs(joules / (seconds * LOAD_W + (window_s - seconds) * IDLE_W) - 1)


errors: dict[str, list[float | None]] = {"zeus": [], "wattune": []}
for _ in range(repeats):
    time.sleep(0.2 + pick.uniform(0, 0.1))
    monitor.begin_window("load", sync_execution=False)
    load()
    theirs = monitor.end_window("load", sync_execution=False)
    errors["zeus"].append(error(theirs.total_energy, theirs.time))
    time.sleep(0.2 + pick.uniform(0, 0.1))
    with wattune.measure(gpu=0) as ours:
        load()
    errors["wattune"].append(error(ours.gpu_energy_j, ours.time_s))
print(json.dumps(errors))
