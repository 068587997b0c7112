"""What measuring costs, on stand-in GPUs, beside the same command under GNU time alone."""

from harness import H100_SENSOR, P100_SENSOR, WATTUNE, scratch, table, usage


def main() -> None:
    rows = []
    for name, sensor in (("100 ms sensors", H100_SENSOR), ("20 ms sensors", P100_SENSOR)):
        for seconds in (6, 60):
            with scratch(sensor):
                used = usage(WATTUNE, "measure", "--", "sleep", seconds)
            rows.append((name, f"{seconds} s", f"{used.cpu_s / used.wall_s:.2%}", f"{used.peak_mb:.1f} MB"))
    alone = usage("sleep", 6)
    rows.append(("baseline: `sleep` alone", "6 s", f"{alone.cpu_s / alone.wall_s:.2%}", f"{alone.peak_mb:.1f} MB"))
    table(("Two GPUs with", "Run", "Share of a core", "Peak memory"), rows)
