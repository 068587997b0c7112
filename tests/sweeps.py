"""Small made-up sweeps whose best settings are known."""

CLOCKS = range(600, 1501, 100)


def point(core_share, mhz):
    """Seconds and watts of a job whose cores need `core_share` of its time at the top clock."""
    return round(2 * max(1, core_share * 1500 / mhz), 6), round(120 + 180 * (mhz / 1500) ** 2.5, 4)


def sweep_rows(workloads=(("memory", 0.6), ("mixed", 0.8), ("compute", 1.0))):
    header = ["device", "workload", "core_mhz", "time_s", "power_w"]
    return [header] + [["Card", name, mhz, *point(share, mhz)] for name, share in workloads for mhz in CLOCKS]


def csv_text(rows, separator=",", ending="\n"):
    return "".join(separator.join(map(str, row)) + ending for row in rows)
