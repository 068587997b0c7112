"""The bundled workload: each back end beside the plain loops, and beside a bare copy of its grid."""

import re
import subprocess
import sys
from statistics import median

from harness import BUILD, table

MISSING_DEVICE = 3
LARGE_SIDE = 8192  # two grids of 256 MiB leave every cache
STEPS = {256: 4096, 1024: 256, LARGE_SIDE: 4}
# With a multiple of the steps, so that the fast ones run long enough to time.
VARIANTS = (
    ("--backend serial", 1),
    ("--backend cpu", 10),
    ("--threads 1", 10),
    ("--threads 16", 10),
    ("--instructions avx2", 10),
    ("--instructions baseline", 5),
    ("--backend opencl --opencl-device cpu", 1),
    ("--backend opencl --opencl-device gpu", 100),
    ("--backend cuda", 100),
)


def seconds_per_step(steps: int, side: int, options: str) -> float:
    command = [str(BUILD / "earthquake"), str(steps), str(side), "--initial-max", "4", *options.split()]
    times = []
    for _ in range(3):
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if not (own_time := re.search(r"in ([0-9.]+) seconds", done.stderr)):
            sys.exit(done.stderr)
        times.append(float(own_time[1]))
    return median(times) / steps


def is_present(options: str) -> bool:
    done = subprocess.run([BUILD / "earthquake", "1", "1", *options.split()], capture_output=True)
    return done.returncode != MISSING_DEVICE


def main() -> None:
    serial: dict[int, float] = {}
    rows = []
    for options, multiple in VARIANTS:
        if not is_present(options):
            print(f"No device for `{options}`.\n")
            continue
        times = {side: seconds_per_step(steps * multiple, side, options) for side, steps in STEPS.items()}
        serial = serial or times
        copy_s = seconds_per_step(STEPS[LARGE_SIDE] * multiple, LARGE_SIDE, f"{options} --copy")
        speeds = (f"{times[side] * 1e6:,.1f} µs ({serial[side] / times[side]:.1f}x)" for side in STEPS)
        copy_gb_per_s = 8 * LARGE_SIDE**2 / copy_s / 1e9
        rows.append((f"`{options}`", *speeds, f"{copy_s / times[LARGE_SIDE]:.0%} of {copy_gb_per_s:.0f} GB/s"))
    table(("Options", *(f"Step at side {side}" for side in STEPS), "Share of copy bandwidth"), rows)
