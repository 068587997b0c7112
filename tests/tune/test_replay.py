from statistics import mean

import pytest
from sweeps import csv_text, point, sweep_rows


@pytest.fixture
def sweep(box):
    return box.file("sweep.csv", csv_text(sweep_rows()))


def bests(box, *args):
    return {r["workload"]: r["best"]["core_mhz"] for r in box.json("tune", "--replay", *args)["results"]}


def saving(core_share, mhz):
    (t, p), (t0, p0) = point(core_share, mhz), point(core_share, 1500)
    return 1 - t * p / (t0 * p0)


def test_the_search_is_shown_beside_the_oracle_and_the_best_fixed_setting(box, sweep):
    output = box.json("tune", "--replay", sweep, "--max-slowdown", "10%")
    assert [r["best"]["core_mhz"] for r in output["results"]] == [900, 1100, 1400]
    assert all(r["tried"][0] == r["default"] == {"core_mhz": 1500} and len(r["tried"]) <= 6 for r in output["results"])
    (summary,) = output["summary"]
    assert summary["oracle_saving"] == pytest.approx(mean([saving(0.6, 900), saving(0.8, 1100), saving(1, 1400)]))
    assert summary["best_fixed"]["setting"] == {"core_mhz": 1400}
    text = box.run("tune", "--replay", sweep).stdout
    assert "oracle" in text and "best fixed" in text and "replayed" in text
    assert not (box.dir / "results.db").exists()


@pytest.mark.parametrize(
    "options, mhz",
    [
        (("--max-slowdown", "none"), 1100),
        (("--max-slowdown", "none", "--objective", "edp"), 1500),
        (("--objective", "time"), 1500),
        (("--max-slowdown", "none", "--host-power", "100W"), 1400),
        (("--default", "core_mhz=1200"), 1200),
    ],
)
def test_objectives(box, sweep, options, mhz):
    assert bests(box, sweep, "--workload", "compute", "--budget", 10, *options) == {"compute": mhz}


def test_a_workload_without_a_default_row_is_skipped_by_name(box):
    path = box.file("sweep.csv", csv_text(sweep_rows()[:-1]))
    assert "skipping compute" in box.run("tune", "--replay", path).stderr
    assert set(bests(box, path)) == {"memory", "mixed"}


def test_wang_and_chus_layout_is_read(box):
    rows = [["", "appName", "coreF", "memF", "time/ms", "blocks", "power/W"]]
    rows += [[i, name, mhz, 700, 1000 * t, "(4 1 1)", w] for i, (_, name, mhz, t, w) in enumerate(sweep_rows()[1:])]
    result = box.json("tune", "--replay", box.file("dvfs.csv", csv_text(rows)))["results"][0]
    assert result["best"] == {"core_mhz": 900, "mem_mhz": 700}


@pytest.mark.parametrize(
    "options, cause",
    [
        (("--max-slowdown", "5"), "write 5%"),
        (("--max-slowdown", "-5%"), "not a share"),
        (("--budget", "0"), "1 or more"),
        (("--objective", "speed"), "energy, time, edp, ed2p"),
        (("--workload", "other"), "no workload 'other'"),
        (("--default", "core_mhz=1"), "--default"),
        (("--gpu", "0"), "only when a command is tuned"),
        (("--", "true"), "one thing to tune"),
        (("--bugdet", "3"), "no option --bugdet"),
    ],
)
def test_wrong_usage_is_named(box, sweep, options, cause):
    box.fails(2, cause, "tune", "--replay", sweep, *options)


def test_six_settings_reach_nearly_the_oracle_on_real_measurements(box, data):
    (summary,) = box.json("tune", "--replay", data / "sweeps/a100-hpc.csv")["summary"]
    assert summary["mean_saving"] > 0.95 * summary["oracle_saving"] > 0.15
