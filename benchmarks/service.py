"""The service's memory over many short jobs on eight stand-in GPUs, and a report over many nodes' stores."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from auto_overhead import GPUS, plug_in_gpus
from auto_overhead import usage as own_usage
from harness import H100_SENSOR, STAND_IN, WATTUNE, run, scratch, usage, wattune_json

JOBS, NODES, JOBS_ON_A_NODE = 10_000, 200, 1000


def stored_jobs() -> int:
    with closing(sqlite3.connect(os.environ["WATTUNE_DB"])) as store:
        return int(store.execute("SELECT count(*) FROM documents WHERE kind = 'auto'").fetchone()[0])


def run_jobs(gpu: int, until: int) -> None:
    while stored_jobs() < until:
        run(STAND_IN, "train", gpu, 16, 0.1, 0.6, "step=")


def print_memory() -> None:
    print("| Jobs that have ended | The service's heap and stacks |\n|---|---|")
    with scratch(H100_SENSOR) as folder:
        plug_in_gpus()
        run(WATTUNE, "list")
        with subprocess.Popen([WATTUNE, "auto", "--quiet", "--gpu", "all"], stderr=subprocess.DEVNULL) as service:
            try:
                time.sleep(1)
                for count in (JOBS // 10, JOBS // 5, JOBS // 2, JOBS):
                    with ThreadPoolExecutor(GPUS) as pool:
                        list(pool.map(run_jobs, range(GPUS), [count] * GPUS))
                    # The stand-in driver maps a file that grows with every job, which is not the service's memory.
                    print(f"| {count:,} | {own_usage(folder, 'Anonymous')[1]:.1f} MB |", flush=True)
            finally:
                service.terminate()


def write_store(path: Path, node: int, template: Path) -> None:
    shutil.copy(template, path)
    with closing(sqlite3.connect(path)) as store, store:
        store.execute(
            "UPDATE documents SET key = key || ?1, record = json_set(record, '$.id', key || ?1, '$.machine', ?1)",
            [f"node{node}"],
        )


def print_report() -> None:
    with scratch() as folder:
        points = [{"t_s": 10.0 * i, "core_mhz": 1305.25, "power_w": 251.125, "speed": 0.9625} for i in range(100)]
        job = wattune_json("auto", "--simulate", "gemm") | {"origin": "measured", "timeline": points}
        documents = [
            {"kind": "auto", "key": f"{i}-", "record": job | {"user": f"user{i % 50}", "slurm_job": str(i)}}
            for i in range(JOBS_ON_A_NODE)
        ]
        (folder / "jobs.json").write_text(json.dumps({"wattune_export": 1, "documents": documents, "measurements": []}))
        run(WATTUNE, "import", folder / "jobs.json")
        stores = [folder / f"node{node}.db" for node in range(NODES)]
        for node, path in enumerate(stores):
            write_store(path, node, folder / "results.db")
        used = usage(WATTUNE, "report", *stores, "--json", "--out", folder / "page.html")
        jobs = sum(user["runs"] for user in json.loads(used.output)["owners"]["users"])
        print(
            f"A report over {NODES} stores with {jobs:,} jobs takes {used.wall_s:.0f} s and {used.peak_mb:.0f} MB.\n",
            flush=True,
        )


def main() -> None:
    print_report()
    print_memory()
