"""What `auto` costs, guardian included, while it tunes eight stand-in GPUs and serves Prometheus."""

import os
import subprocess
import time
from pathlib import Path

from harness import H100_SENSOR, STAND_IN, WATTUNE, run, scratch

GPUS, MINUTES = 8, 6


def usage(folder: Path, memory: str = "Pss") -> tuple[float, float]:
    """The CPU seconds of Wattune's processes in this scratch folder, and the MB of their memory of this kind."""
    cpu_s = memory_mb = 0.0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (
                not (process / "comm").read_text().startswith("wattune")
                or bytes(folder) not in (process / "environ").read_bytes()
            ):
                continue
            cpu_s += (
                sum(int((task / "schedstat").read_text().split()[0]) for task in (process / "task").iterdir()) / 1e9
            )
            memory_mb += int((process / "smaps_rollup").read_text().split(f"{memory}:")[1].split()[0]) * 1024 / 1e6
        except OSError:
            continue
    return cpu_s, memory_mb


def plug_in_gpus() -> None:
    for gpu in range(GPUS):
        run(STAND_IN, "set", gpu, *H100_SENSOR.split(), "has_power=1", "has_instant=1", "counter_gain=1")
        run(STAND_IN, "set", gpu, "has_locks=1", "has_gpm=1", "limit_mw=350000", f"extra_gpus={GPUS - 2}")


def main() -> None:
    jobs = (
        "".join(f"{STAND_IN} train {gpu} 10000 0.1 0.6 {'step=' if gpu == 0 else ''} & " for gpu in range(GPUS))
        + "wait"
    )
    print("| Eight GPUs | Share of a core, first minute | Sixth minute | Memory |\n|---|---|---|---|")
    for name, is_one_job in (("one job, which prints", True), ("eight jobs, with `--gpu all`", False)):
        with scratch(H100_SENSOR) as folder:
            plug_in_gpus()
            auto = [str(WATTUNE), "auto", "--quiet", "--listen", "19835"]
            commands = (
                [[*auto, "--", "sh", "-c", jobs]] if is_one_job else [[*auto, "--gpu", "all"], ["sh", "-c", jobs]]
            )
            quiet = subprocess.DEVNULL
            started = [
                subprocess.Popen(words, stdout=quiet, stderr=quiet, start_new_session=True) for words in commands
            ]
            minutes = []
            for _ in range(MINUTES):
                time.sleep(60)
                minutes.append(usage(folder))
            for process in started:
                os.killpg(process.pid, 15)
                process.wait()
            first_s, last_s = minutes[0][0], minutes[-1][0] - minutes[-2][0]
            print(f"| {name} | {first_s / 60:.2%} | {last_s / 60:.2%} | {minutes[-1][1]:.0f} MB |")
