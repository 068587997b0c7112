"""What the benchmarks share: the built programs, a scratch machine with stand-in GPUs, and tables."""

import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
WATTUNE = BUILD / "wattune"
STAND_IN = BUILD / "stand-in/stand_in_tool"
DATA = Path(os.environ.get("WATTUNE_DATA", ROOT.parent / "shared/data"))

H100_SENSOR = "architecture=9 period_s=0.1 window_s=0.025 has_counter=1"
P100_SENSOR = "architecture=4 period_s=0.02 window_s=0.01 has_counter=0"


class Skipped(Exception):
    """Something that the benchmark needs is absent."""


@dataclass
class Usage:
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: str


def recordings(pattern: str) -> list[Path]:
    if paths := sorted(DATA.glob(pattern)):
        return paths
    raise Skipped(f"there is no {pattern} in {DATA}; WATTUNE_DATA names the folder of recordings")


@contextmanager
def scratch(sensor: str = "no_driver=1") -> Iterator[Path]:
    """Points Wattune at an empty store and at stand-in GPUs, never at real ones."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "libnvidia-ml.so.1").symlink_to(BUILD / "stand-in/libstand_in_driver.so")
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        os.environ.update(LD_LIBRARY_PATH=name, STAND_IN_DIR=name, WATTUNE_STATE_DIR=name, WATTUNE_POWERCAP_DIR=name)
        os.environ["WATTUNE_SYSFS_DIR"] = name
        os.environ["WATTUNE_DB"] = f"{name}/results.db"
        for gpu in (0, 1):
            run(STAND_IN, "set", gpu, "has_power=1", "has_instant=1", "counter_gain=1", *sensor.split())
        try:
            yield folder
        finally:
            os.environ.clear()
            os.environ.update(before)


def run(*words: object) -> str:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{words[0]} failed: {done.stderr}")
    return done.stdout


def wattune_json(command: str, *words: object) -> Any:
    return json.loads(run(WATTUNE, command, "--json", *words))


def usage(*words: object) -> Usage:
    """GNU time is small, so its own memory does not count into the peak as Python's would."""
    with tempfile.NamedTemporaryFile("r") as report:
        cpu_before, start = os.times(), time.perf_counter()
        output = run("/usr/bin/time", "-f", "%M", "-o", report.name, *words)
        wall_s, cpu_after = time.perf_counter() - start, os.times()
        return Usage(wall_s, sum(cpu_after[2:4]) - sum(cpu_before[2:4]), int(report.read()) / 1024, output)


def best_seconds(*words: object) -> float:
    return min(timeit.repeat(lambda: run(*words), number=1, repeat=3))


def peer_python(requirement: str) -> Path:
    """An interpreter that has this package from PyPI."""
    python = BUILD / "peers/bin/python"
    if not python.exists():
        run(sys.executable, "-m", "venv", python.parent.parent)
    run(python, "-m", "pip", "install", "-q", requirement)
    return python


def table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (titles, ["---"] * len(titles), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
