"""The time that Chromium takes to open a report of 10,000 settings, beside an empty page."""

import random
import shutil

from harness import WATTUNE, Skipped, best_seconds, scratch, table

CLOCKS = range(500, 1500, 10)


def main() -> None:
    if not shutil.which("chromium"):
        raise Skipped("chromium is absent; ./dev install chromium")
    noise = random.Random(1)
    with scratch() as folder:
        sweep, empty, report = folder / "sweep.csv", folder / "empty.html", folder / "report.html"
        rows = (
            f"Card,job,{core},{memory},{(900 / core + 600 / memory) * noise.gauss(1, 0.01)},"
            f"{60 + core**2 / 1e4 + memory / 30}\n"
            for core in CLOCKS
            for memory in CLOCKS
        )
        sweep.write_text("device,workload,core_mhz,mem_mhz,time_s,power_w\n" + "".join(rows))
        empty.write_text("<!doctype html><title>Empty</title>")
        writing_s = best_seconds(WATTUNE, "report", sweep, "--out", report)
        browser = ("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking")
        files = (f"--user-data-dir={folder}/chromium", f"--screenshot={folder}/page.png")
        empty_s, report_s = (best_seconds(*browser, *files, page.as_uri()) for page in (empty, report))
        size = f"{report.stat().st_size / 1e6:.1f} MB"
    table(
        ("Page", "Size", "Writing", "Starting Chromium and drawing it"),
        [
            ("Empty", "", "", f"{empty_s:.2f} s"),
            (f"{len(CLOCKS) ** 2:,} settings", size, f"{writing_s:.2f} s", f"{report_s:.2f} s"),
        ],
    )
