import json
from statistics import mean

import pytest
from sandbox import HOPPER, UUIDS, true_joules


def level(profile, start_s, end_s):
    return mean(point["power_w"] for point in profile["profile"] if start_s < point["t_s"] < end_s)


def test_a_command_is_profiled_exported_and_stored(box):
    exports = ("--export-csv", "p.csv", "--export-trace", "p.json")
    profile = box.json("profile", "--duration", "5s", *exports, "--", *box.load("0.2:120", "0.2:300", gpu=1))
    # The host decides how long a program takes to start, so the levels are found from the edge between them.
    edge_s = next(point["t_s"] for point in profile["profile"] if point["power_w"] > 210)
    levels = level(profile, edge_s - 0.13, edge_s - 0.07), level(profile, edge_s + 0.07, edge_s + 0.13)
    assert levels == pytest.approx((120, 300), rel=0.15)
    assert profile["energy_j"] == pytest.approx(true_joules(profile["time_s"], 84, 0.4), rel=0.08)
    assert profile["sensor"]["period_s"] == pytest.approx(0.02, rel=0.02)
    assert len((box.dir / "p.csv").read_text().splitlines()) == len(profile["profile"]) + 1
    events = json.loads((box.dir / "p.json").read_text())["traceEvents"]
    assert [e["args"]["power_w"] for e in events if e["ph"] == "C"] == [p["power_w"] for p in profile["profile"]]

    box.run("export", "--out", "all.json")
    box.env["WATTUNE_DB"] = str(box.dir / "other.db")
    box.run("import", "all.json")
    assert [stored["energy_j"] for stored in box.json("list")["profiles"]] == [profile["energy_j"]]


def test_phases_get_their_energy_and_preparation_is_left_out(box):
    job = box.script("job", f"for w in 100 300; do echo wattune-phase at $w; {box.tool} draw 0 0.1:$w; done")
    prepare = ("--prepare", f"{box.tool} draw 0 0.03:900")
    profile = box.json("profile", "--gpu", 0, "--duration", "4s", *prepare, "--", job)
    assert [phase["name"] for phase in profile["phases"]] == ["at 100", "at 300"]
    for phase, drawn_j in zip(profile["phases"], (10, 30), strict=True):
        true_j = true_joules(phase["end_s"] - phase["start_s"], drawn_j, 0.1)
        assert phase["energy_j"] == pytest.approx(true_j, abs=0.15 * drawn_j)
    assert profile["idle_power_w"] == pytest.approx(50, rel=0.1)


def test_measure_repeats_a_command_that_is_too_short(box):
    box.set(**HOPPER)
    result = box.json("measure", "--gpu", 0, "--repeat", "4s", "--", *box.load("0.01:350"))
    assert result["gpu_energy_j"] == pytest.approx(true_joules(result["time_s"], 3.5, 0.01), rel=0.2)


def test_a_failing_command_ends_the_profile(box):
    box.fails(1, "oops", "profile", "--", "sh", "-c", "echo oops; exit 4")


def square_wave(box, run_s):
    """Back-to-back runs, half at 300 W and half at 100 W, behind a 100 ms sensor with a 25 ms window."""

    def reading(t_s):
        update_s = (t_s + 1e-9) // 0.1 * 0.1
        return (
            mean(300 if (update_s - (i + 0.5) / 1e3) % run_s < run_s / 2 else 100 for i in range(25))
            + update_s * 7 % 0.3
        )

    log = "timestamp, power.draw [W]\n" + "".join(
        f"{t / 100 + 0.003}, {reading(t / 100 + 0.003):.2f}\n" for t in range(3000)
    )
    marks = "start,end\n" + "".join(f"{i * run_s},{(i + 1) * run_s}\n" for i in range(1, int(29 / run_s)))
    return "--log", box.file("log", log), "--marks", box.file("marks", marks), "--sensor-window", "25ms"


def test_a_log_with_marks(box):
    profile = box.json("profile", *square_wave(box, 0.137))
    assert (level(profile, 0.015, 0.05), level(profile, 0.085, 0.12)) == pytest.approx((300, 100), rel=0.05)
    assert "━" in box.run("profile", *square_wave(box, 0.137)).stdout


def test_runs_locked_to_the_sensor_draw_no_line(box):
    profile = box.json("profile", *square_wave(box, 0.1))
    assert (profile["profile"], profile["resolution_s"]) == ([], None)
    assert "cannot be resolved" in box.run("profile", *square_wave(box, 0.1)).stdout


@pytest.mark.parametrize(
    ("marks", "cause"),
    [("start,end\n5,4\n", "line 2"), ("start,end\n1,3\n2,4\n", "overlaps"), ("start,end\n900,901\n", "time zone")],
)
def test_bad_marks(box, marks, cause):
    options = square_wave(box, 0.137)
    box.file("marks", marks)
    box.fails(2, cause, "profile", *options)


def test_a_real_recording_that_hides_the_shape(box, data):
    folder = data / "meter/square-rtx3090"
    profile = box.json("profile", "--log", folder / "smi.csv", "--marks", folder / "marks.csv")
    assert "100 ms window" in profile["why_unresolved"]
    assert profile["sensor"]["window_s"] == pytest.approx(0.1, rel=0.02)


def test_a_stored_calibration_replaces_the_table_for_its_board(box):
    timing = {"period_s": 0.05, "window_s": 0.03, "lag_s": 0}
    calibration = {"kind": "sensor", "key": f"{UUIDS[1]} instant", "record": timing}
    box.run("import", box.file("all.json", json.dumps(box.json("export") | {"documents": [calibration]})))
    table, calibrated = (gpu["sensors"] for gpu in box.json("devices")["devices"])
    assert (table["period_s"], calibrated["period_s"]) == (0.02, 0.05)


def test_a_frozen_sensor_is_not_calibrated_and_the_load_is_freed(box):
    box.set(frozen_w=100)
    box.fails(1, "no regular updates", "calibrate", "--gpu", 1, "--duration", "1s")
    assert box.gpu(1)["open_handles"] == 0 and box.json("export")["documents"] == []
