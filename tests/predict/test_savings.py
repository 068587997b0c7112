import json

import pytest
from kernels import sweep, table
from sweeps import csv_text, point, sweep_rows

CYCLES = """kernel,type,coreF,memF,real,predict,error
right,FULL_MEM,1000,500,1000,1000,0
right,FULL_MEM,500,500,525,500,0
wrong,FULL_COMP,1000,500,1000,1000,0
wrong,FULL_MEM,500,500,1000,500,0
"""
POWER = """,appName,coreF,memF,avg_power,modelled_power
0,right,1000,500,100,100
1,right,500,500,60,60
2,wrong,1000,500,100,100
3,wrong,500,500,60,60
"""


def test_published_tables_by_hand(box):
    paths = box.file("power.csv", POWER), box.file("cycles.csv", CYCLES)
    (study,) = box.json("savings", *paths)["devices"]
    expected = {
        "oracle_saving": 0.185,
        "model_saving": 0.085,
        "model_saving_reverting": 0.185,
        "max_saving": 0.37,
        "within_10_percent_saving": 0.37,
        "within_10_percent_slowdown": 0.05,
        "over_10_percent": 1,
    }
    assert {field: study[field] for field in expected} == pytest.approx(expected)
    assert study["by_regime"] == pytest.approx({"FULL_MEM": 0.37, "FULL_COMP": 0})
    assert [at["over_limit"] for at in study["tradeoff"]] == [2, 1, 1, 1, 0]
    text = box.run("savings", *paths).stdout
    assert text.index("8.5%") < text.index("18.5%")
    box.fails(2, "table of cycles too", "savings", paths[0])


def test_picks_on_a_sweep_never_saw_their_own_rows(box):
    rows = sweep(6)
    (before,) = box.json("savings", box.file("a.csv", table(rows)), "--max-slowdown", "5%")["devices"]
    rows[0]["power_w"] = 0.001
    rows[0]["time_s"] = rows[35]["time_s"]
    (after,) = box.json("savings", box.file("b.csv", table(rows)), "--max-slowdown", "5%")["devices"]
    assert after["cross_validated"]
    assert after["workloads"][0]["best"]["saving"] > 0.99
    assert after["workloads"][0]["pick"] == before["workloads"][0]["pick"]
    assert 0 < before["model_saving"]


def test_a_single_workload_has_an_oracle_and_no_picks(box):
    path = box.file("one.csv", csv_text(sweep_rows([("memory", 0.6)])))
    (study,) = box.json("savings", path, "--max-slowdown", "0%")["devices"]
    assert study["oracle_saving"] == pytest.approx(1 - point(0.6, 900)[1] / point(0.6, 1500)[1])
    assert study["model_saving"] is None


def test_files_that_name_no_gpu_are_not_mixed(box):
    rows = [row[1:] for row in sweep_rows()]
    slower = [row for row in rows if row[1] != 1500]
    paths = box.file("new.csv", csv_text(rows)), box.file("old.csv", csv_text(slower))
    assert [study["device"] for study in box.json("savings", *paths)["devices"]] == ["new", "old"]


def test_reproduces_the_published_study(box, data):
    folder = data / "nv-dvfs/published"
    for gpu, expected in json.loads((folder / "expected.json").read_text()).items():
        (study,) = box.json("savings", folder / f"{gpu}-cycles.csv", folder / f"{gpu}-power.csv")["devices"]
        lowest = expected.pop("lowest_fixed")
        assert study["fixed"][0]["saving_screened"] == pytest.approx(lowest["saving_screened"], abs=1e-5)
        for field, value in expected.items():
            assert study[field] == pytest.approx(value, abs=1e-5)
