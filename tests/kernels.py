"""Made-up kernels with nvprof's counters, on the GTX 980's grid."""

import random

from sweeps import csv_text

CLOCKS = range(500, 1001, 100)
WARPS = 10_000


def counters(transactions=40, miss=1.0, instructions=100, occupancy=0.9):
    return {
        "warps": WARPS,
        "achieved_occupancy": occupancy,
        "l2_read_transactions": transactions * WARPS,
        "l2_write_transactions": 0,
        "dram_read_transactions": transactions * miss * WARPS,
        "dram_write_transactions": 0,
        "shared_load_transactions": 0,
        "shared_store_transactions": 0,
        "inst_per_warp": instructions,
        "inst_executed": instructions * WARPS,
        "inst_fp_64": 0,
    }


def table(rows):
    return csv_text([list(rows[0]), *(row.values() for row in rows)])


def profile(workload="kernel", core=1000, mem=1000, device="GTX 980", **mix):
    """Time is the longer of a core-bound and a memory-bound part."""
    counts = counters(**mix)
    core_s = counts["inst_executed"] / 4 / 16 / core / 1e6
    memory_s = counts["dram_read_transactions"] * 9 / 16 / mem / 1e6
    time_s = max(core_s, memory_s)
    power_w = 30 + 60 * (0.4 + 0.6 * core_s / time_s) * (core / 1000) ** 2 + 40 * memory_s / time_s * mem / 1000
    row = {"device": device, "workload": workload, "core_mhz": core, "mem_mhz": mem}
    return row | {"time_s": time_s, "power_w": power_w} | counts


def sweep(workloads=12, seed=1, **fixed):
    pick = random.Random(seed)
    mixes = [{"transactions": pick.uniform(20, 60), "instructions": pick.uniform(200, 3000)} for _ in range(workloads)]
    return [
        profile(f"k{i}", core, mem, **mix, **fixed) for i, mix in enumerate(mixes) for core in CLOCKS for mem in CLOCKS
    ]
