"""`energy` on a long log, beside awk adding up the same column."""

from harness import WATTUNE, scratch, table, usage

ROWS = 10_000_000


def main() -> None:
    with scratch() as folder:
        path = folder / "log.csv"
        with path.open("w") as log:
            log.write("timestamp, index, power.draw [W], utilization.gpu [%], temperature.gpu\n")
            for second in range(ROWS // 200):
                stamp = f"2025/03/20 {second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
                log.writelines(f"{stamp}.{i // 2:02}0, {i % 2}, {100 + i * 0.37:.2f} W, 98 %, 61\n" for i in range(200))
        megabytes = path.stat().st_size / 1e6
        commands = {
            "wattune energy": (WATTUNE, "energy", path),
            "awk, power column only": ("awk", "-F,", "{s += $3}", path),
        }
        used = {name: usage(*words) for name, words in commands.items()}
    rows = [(name, f"{megabytes / cost.wall_s:.0f} MB/s", f"{cost.peak_mb:.0f} MB") for name, cost in used.items()]
    table((f"{ROWS:,} rows, {megabytes:.0f} MB", "Speed", "Peak memory"), rows)
