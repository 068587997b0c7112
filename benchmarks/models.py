"""The models' errors on workloads that they were not fitted on, and how long `fit` and `savings` take."""

import csv
import random
from collections import defaultdict
from pathlib import Path
from statistics import mean

from harness import DATA, WATTUNE, best_seconds, peer_python, recordings, run, scratch, table, wattune_json

Row = dict[str, str]


def read(path: Path) -> list[Row]:
    with path.open() as file:
        return list(csv.DictReader(file))


def write(path: Path, rows: list[Row]) -> Path:
    with path.open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def leave_one_out(path: Path, folder: Path, *options: str) -> list[float]:
    """Errors in time and power, and the intervals' coverage of each."""
    rows, scores = read(path), []
    name = "appName" if "appName" in rows[0] else "workload"
    for workload in dict.fromkeys(row[name] for row in rows):
        others = write(folder / "others.csv", [row for row in rows if row[name] != workload])
        run(WATTUNE, "fit", others, *options, "--out", folder / "model")
        own = write(folder / "own.csv", [row for row in rows if row[name] == workload])
        for p in wattune_json("predict", own, "--model", folder / "model")["predictions"]:
            if (time_s := p["measured_time_s"]) and (power_w := p["measured_power_w"]):
                (t0, t1), (p0, p1) = p["time_interval_s"], p["power_interval_w"]
                errors = abs(p["time_s"] / time_s - 1), abs(p["power_w"] / power_w - 1)
                scores.append((*errors, t0 <= time_s <= t1, p0 <= power_w <= p1))
    return [mean(column) for column in zip(*scores)]


def analytical_errors(path: Path, folder: Path) -> list[float]:
    """As published, and scaled from the default row."""
    model = ("--model", "wang2018", "--gpu-spec", path.stem)
    rows = {(row["appName"], float(row["coreF"]), float(row["memF"])): row for row in read(path)}
    top = max(key[1:] for key in rows)
    profiles = write(folder / "profiles.csv", [row for key, row in rows.items() if key[1:] == top])
    errors = [
        abs(1e3 * p["time_s"] / float(rows[key]["time/ms"]) - 1)
        for p in wattune_json("predict", profiles, *model)["predictions"]
        if (key := (p["workload"], *p["setting"].values())) in rows and key[1:] != top
    ]
    return [wattune_json("predict", path, *model)["time_error"], mean(errors)]


def errors(folder: Path) -> None:
    python, script = peer_python("xgboost-cpu==3.0.5"), Path(__file__).parent / "peers/published_power.py"
    figures = {}
    for path in recordings("nv-dvfs/*.csv"):
        time_error, power_error, *coverage = leave_one_out(path, folder, "--gpu-spec", path.stem)
        published_power = float(run(python, script, path))
        figures[path.stem] = [*analytical_errors(path, folder), time_error, published_power, power_error, *coverage]
    figures["mean"] = [mean(column) for column in zip(*figures.values())]
    rows = [[name, *(f"{value:.1%}" for value in values)] for name, values in figures.items()]
    a100 = [f"{value:.1%}" for value in leave_one_out(recordings("sweeps/a100-hpc.csv")[0], folder)]
    rows.append(["a100-hpc", "", "", a100[0], "", *a100[1:]])
    titles = ("Sweep", "Time: published", "`wang2018`, scaled", "learned", "Power: published", "learned")
    table((*titles, "Times in interval", "Powers in interval"), rows)


def grown(rows: list[Row], count: int) -> list[Row]:
    """Copies of the workloads under new names, each with another time."""
    pick = random.Random(0)
    scales: dict[str, float] = defaultdict(lambda: pick.uniform(0.8, 1.25))
    copies = []
    for index in range(count // 36 * 36):
        row = rows[index % len(rows)]
        name = f"{row['appName']}{index // len(rows)}"
        copies.append(row | {"appName": name, "time/ms": str(float(row["time/ms"]) * scales[name])})
    return copies


def speed(folder: Path) -> None:
    tables = [DATA / f"nv-dvfs/published/gtx980-{name}.csv" for name in ("cycles", "power")]
    rows = [
        ("`savings`, published GTX 980 tables", f"{1e3 * best_seconds(WATTUNE, 'savings', *tables):.0f} ms", "50 ms")
    ]
    for count, target in ((1008, "2 s"), (10_080, "ten times that")):
        path = write(folder / "grown.csv", grown(read(DATA / "nv-dvfs/gtx980.csv"), count))
        seconds = best_seconds(WATTUNE, "fit", path, "--gpu-spec", "gtx980", "--out", folder / "model")
        rows.append((f"`fit`, {count:,} rows", f"{seconds:.2f} s", target))
    table(("Command", "Best of 3", "Target"), rows)


def main() -> None:
    with scratch() as folder:
        errors(folder)
        speed(folder)
