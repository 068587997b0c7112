"""Wang and Chu's power model, as their paper describes it, scored on one left-out kernel at a time."""

import csv
import sys

import numpy
import xgboost

RATES = ("achieved_occupancy", "warp_execution_efficiency")
OPERATIONS = (
    "dram_read_transactions dram_write_transactions l2_read_transactions l2_write_transactions "
    "shared_load_transactions shared_store_transactions tex_cache_transactions inst_fp_32 inst_fp_64 inst_integer "
    "cf_executed"
).split()

with open(sys.argv[1]) as file:
    rows = list(csv.DictReader(file))
top = max((float(row["coreF"]), float(row["memF"])) for row in rows)
defaults = {row["appName"]: row for row in rows if (float(row["coreF"]), float(row["memF"])) == top}


def features(row: dict[str, str]) -> list[float]:
    base = defaults[row["appName"]]
    counts = [float(base[name]) for name in OPERATIONS]
    rates = [float(base[name]) for name in RATES] + [float(base.get("sm_efficiency") or base["sm_activity"])]
    return [float(row["coreF"]) / top[0], float(row["memF"]) / top[1], *rates, *(n / sum(counts) for n in counts)]


inputs = numpy.array([features(row) for row in rows])
powers = numpy.array([float(row["power/W"]) / float(defaults[row["appName"]]["power/W"]) for row in rows])
names = numpy.array([row["appName"] for row in rows])
errors = []
for name in defaults:
    seen, scored = names != name, (names == name) & (inputs[:, :2] != 1).any(axis=1)
    model = xgboost.train({"nthread": 1, "max_depth": 4}, xgboost.DMatrix(inputs[seen], powers[seen]), 100)
    errors += list(abs(model.predict(xgboost.DMatrix(inputs[scored])) / powers[scored] - 1))
print(numpy.mean(errors))
