"""`import`, `list` and `export` on a large store. Ten times the rows should take ten times as long."""

from harness import WATTUNE, Usage, scratch, table, usage

SIZES = (100_000, 1_000_000)
WORKLOADS = 500


def costs(rows: int) -> dict[str, Usage]:
    with scratch() as folder:
        path = folder / "sweep.csv"
        with path.open("w") as sweep:
            sweep.write("device,workload,core_mhz,time_s,power_w,dram_active\n")
            sweep.writelines(
                f"A100,job {i % WORKLOADS},{600 + i % 61 * 15},{1 + i / 1e6},250.5,0.9\n" for i in range(rows)
            )
        return {
            "import": usage(WATTUNE, "import", path),
            "list": usage(WATTUNE, "list"),
            "export as CSV": usage(WATTUNE, "export", "--out", "/dev/null"),
            "export as JSON": usage(WATTUNE, "export", "--format", "json", "--out", "/dev/null"),
        }


def main() -> None:
    by_size = [costs(rows) for rows in SIZES]
    table(
        ("CPU time, peak memory", *(f"{rows:,} measurements" for rows in SIZES)),
        [(name, *(f"{at[name].cpu_s:.1f} s, {at[name].peak_mb:.0f} MB" for at in by_size)) for name in by_size[0]],
    )
