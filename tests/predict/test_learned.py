import json
import random
from pathlib import Path
from statistics import mean

import pytest
from kernels import profile, sweep, table
from sweeps import csv_text, sweep_rows


@pytest.fixture
def model(box):
    box.run("fit", box.file("sweep.csv", table(sweep())), "--gpu-spec", "gtx980", "--out", "model")
    return box.dir / "model"


def test_predicts_unseen_workloads_from_their_default_rows(box, model):
    unseen = sweep(4, seed=5)
    defaults = [row for row in unseen if row["core_mhz"] == row["mem_mhz"] == 1000]
    result = box.json("predict", box.file("p.csv", table(defaults)), "--model", model)
    got = {(p["workload"], *p["setting"].values()): p for p in result["predictions"]}
    pairs = [(got[row["workload"], row["core_mhz"], row["mem_mhz"]], row) for row in unseen]
    for field in ("time_s", "power_w"):
        assert mean(abs(point[field] / row[field] - 1) for point, row in pairs) < 0.04
    assert all(p["time_interval_s"][0] <= p["time_s"] <= p["time_interval_s"][1] for p in got.values())
    assert 0 < result["validation"]["time_error"] < 0.05
    assert "is predicted to save" in box.run("predict", "p.csv", "--model", model).stdout


def test_a_strange_profile_is_predicted_and_flagged(box, model):
    result = box.json("predict", box.file("p.csv", table([profile() | {"power_w": 900}])), "--model", model)
    assert result["workloads"][0]["outside_range"] == ["power_w"]
    assert len(result["predictions"]) == 36


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"device": "P100"}, "P100"),
        ({"inst_executed": ""}, "lacks inst_executed"),
        ({"core_mhz": 700}, "default setting"),
        ({"time_s": 0}, "above 0"),
    ],
)
def test_bad_profiles_are_refused_by_name(box, model, change, cause):
    box.fails(2, cause, "predict", box.file("p.csv", table([profile() | change])), "--model", model)


def test_damaged_and_newer_models_are_refused(box, model):
    path, good = box.file("p.csv", table([profile()])), json.loads(model.read_text())
    for damaged, cause in (
        (json.dumps(good | {"wattune_model": 3}), "newer"),
        (json.dumps(good | {"examples": [{}]}), "damaged"),
        (json.dumps(good)[:5000], "malformed"),
        ("a,b\n", "not a model"),
    ):
        box.fails(2, cause, "predict", path, "--model", box.file("bad", damaged))


def test_a_model_of_version_1_predicts_as_it_did(box):
    rows = box.file("p.csv", csv_text(sweep_rows([("new", 0.7)])))
    result = box.json("predict", rows, "--model", Path(__file__).parent / "version_1.model.gz")
    powers = [point["power_w"] for point in result["predictions"][::4]]
    assert powers == pytest.approx([138.27020606, 185.33659918, 271.48614208], rel=1e-8)


def test_holes_repeats_and_missing_defaults(box):
    pick = random.Random(3)
    rows = [row for row in sweep() if row["core_mhz"] == 1000 or pick.random() < 0.7]
    rows = [row for row in rows if (row["workload"], row["core_mhz"]) != ("k3", 1000)] + rows[:20]
    done = box.run("fit", box.file("sweep.csv", table(rows)), "--out", "model", "--json")
    assert "skipping k3" in done.stderr
    assert json.loads(done.stdout)["validation"]["workloads"] == 11


def test_time_and_power_alone_are_enough(box):
    rows = sweep_rows()
    box.run("fit", box.file("sweep.csv", csv_text(rows)), "--out", "model")
    assert len(box.json("predict", "sweep.csv", "--model", "model")["predictions"]) == len(rows) - 1


def test_one_model_is_for_one_gpu(box):
    path = box.file("sweep.csv", table(sweep(3) + sweep(3, device="P100")))
    box.fails(2, "GTX 980 and P100", "fit", path, "--out", "model")
    assert box.json("fit", path, "--device", "p100", "--out", "model")["device"] == "P100"
    box.fails(2, "destroy", "fit", path, "--out", path)
