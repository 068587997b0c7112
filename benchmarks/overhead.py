"""What `bench` adds to a run, beside hyperfine, and what a large grid costs."""

import json
import subprocess
import time
from pathlib import Path
from statistics import median

from harness import WATTUNE, run, scratch, table, usage, wattune_json

ROUNDS, RUNS = 10, 300


def beside_hyperfine(folder: Path) -> None:
    ours, theirs = [], []
    for _ in range(ROUNDS):
        run("hyperfine", "-N", "--warmup", 20, "--runs", RUNS, "--export-json", folder / "theirs.json", "true")
        theirs.append(json.loads((folder / "theirs.json").read_text())["results"][0]["median"])
        ours.append(wattune_json("bench", "--warmup", 20, "--runs", RUNS, "true")["results"][0]["time_s"]["median"])
    rows = [
        (name, f"{1e6 * median(times):.0f} µs") for name, times in (("hyperfine -N", theirs), ("wattune bench", ours))
    ]
    table(("Tool", "Reported time of `true`"), rows)


def seconds_to_first_run(folder: Path, points: int) -> float:
    words = ["bench", "--param", f"n=1..{points}", f"touch {folder}/started{points}-{{n}}"]
    start = time.perf_counter()
    with subprocess.Popen([WATTUNE, *words], stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        while not (folder / f"started{points}-1").exists():
            time.sleep(0.001)
        process.kill()
        return time.perf_counter() - start


def main() -> None:
    with scratch() as folder:
        beside_hyperfine(folder)
        rows = []
        for points in (1000, 100_000):
            first_s = seconds_to_first_run(folder, points)
            used = usage(
                WATTUNE, "bench", "--json", "--warmup", 0, "--runs", 1, "--param", f"n=1..{points}", "true {n}"
            )
            rows.append((f"{points:,}", f"{1e3 * first_s:.0f} ms", f"{used.wall_s:.1f} s", f"{used.peak_mb:.0f} MB"))
        table(("Points", "Until the first run", "In all", "Peak memory"), rows)
