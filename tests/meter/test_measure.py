import json

import pytest
from sandbox import HOPPER, PASCAL, SLOW, UUIDS, true_joules

THREE_PHASES = ("0.5:140", "0.6:330", "0.5:220")
THEIR_JOULES = 378


@pytest.mark.parametrize(
    "sensor, tolerance",
    [
        (HOPPER, 0.02),
        (PASCAL, 0.02),
        ({}, 0.02),
        (HOPPER | {"architecture": 8, "window_s": 0.1, "has_counter": 0}, 0.04),
        (HOPPER | {"has_instant": 0}, 0.02),
        (HOPPER | {"has_instant": 0, "has_counter": 0}, 0.04),
        (PASCAL | {"architecture": 3, "period_s": 0.1, "lag_s": 0.2}, 0.04),
    ],
    ids=["hopper", "pascal", "volta", "ada power only", "old driver", "one-second average only", "lagging"],
)
def test_energy_is_right_despite_the_sensor(box, sensor, tolerance):
    box.set(**sensor)
    result = box.json("measure", "--gpu", 0, "--", *box.load(*THREE_PHASES))
    assert result["gpu_energy_j"] == pytest.approx(true_joules(result["time_s"], THEIR_JOULES, 1.6), rel=tolerance)
    assert 0 < result["devices"][0]["energy_error_j"] < 0.1 * THEIR_JOULES
    assert box.gpu()["writes"] == 0


def test_a_short_run_is_within_its_stated_error(box):
    box.set(**HOPPER)
    result = box.json("measure", "--gpu", 0, "--", *box.load("0.03:350"))
    assert result["gpu_energy_j"] == pytest.approx(
        true_joules(result["time_s"], 10.5, 0.03), abs=result["gpu_energy_error_j"] + 0.5
    )


def test_a_run_too_short_to_see_is_unknown_not_zero(box):
    box.set(**HOPPER, has_counter=0)
    assert box.json("measure", "--gpu", 0, "--", *box.load("0.01:350"))["gpu_energy_j"] is None
    assert "too short" in box.run("measure", "--gpu", 0, "--", "true").stderr


@pytest.mark.parametrize(
    "fault, note",
    [
        ({"counter_gain": 0.57}, "disagree"),
        ({"counter_gain": 2}, "disagree"),
        ({"counter_extra_w": 120}, "disagree"),
        ({"frozen_w": 20}, "frozen at 20"),
        ({"absurd_w": 593, "limit_mw": 150_000}, "593"),
        ({"read_loss_s": 0.01}, ""),
    ],
)
def test_a_sensor_that_lies_gives_way_to_the_other(box, fault, note):
    box.set(**HOPPER | SLOW | fault)
    result = box.json("measure", "--gpu", 0, "--", *box.load("2:150"))
    assert result["gpu_energy_j"] == pytest.approx(true_joules(result["time_s"], 300, 2), rel=0.04)
    assert note in result["devices"][0]["energy_note"]


def test_the_counter_is_left_alone_during_a_run(box):
    box.set(**HOPPER)
    show = f"{box.tool} show 0"
    lines = box.run("measure", "--gpu", 0, "--", "sh", "-c", f"sleep 0.1; {show}; sleep 1; {show}").stdout.splitlines()
    assert len({json.loads(line)["costly_reads"] for line in lines}) == 1


def test_a_job_shorter_than_the_utilisations_lag_counts_as_busy(box):
    box.set(utilization_period_s=1)
    (gpu,) = box.json("measure", "--gpu", 0, "--", *box.load("0.5:300"))["devices"]
    assert gpu["busy_fraction"] > 0.5 and gpu["core_mhz"] == 1500


def test_a_stuck_counter_gives_way_to_the_power(box):
    box.set(counter_gain=0)
    result = box.json("measure", "--gpu", 0, "--", *box.load("1:300"))
    assert result["gpu_energy_j"] == pytest.approx(true_joules(result["time_s"], 300, 1), rel=0.03)
    assert "stuck" in result["devices"][0]["energy_note"]


def test_all_visible_gpus_are_summed(box):
    result = box.json("measure", "--", *box.load("0.5:250", gpu=1))
    assert [gpu["uuid"] for gpu in result["devices"]] == UUIDS
    assert result["gpu_energy_j"] == pytest.approx(100 + 100 * result["time_s"], rel=0.04)


def test_clock_temperature_and_throttling_are_recorded(box):
    box.set(throttled_to=1230)
    box.run("measure", "--gpu", 0, "--", *box.load("0.5:300"))
    (measurement,) = box.stored()
    (gpu,) = measurement["gpus"]
    assert (gpu["core_mhz"], gpu["mem_mhz"], gpu["throttle_reasons"]) == (1230, 5000, ["power_cap"])
    assert gpu["temperature_c"] > 40 and gpu["busy_fraction"] > 0.7
    assert measurement["driver"] == "575.51.03" and measurement["machine"]


def test_without_a_sensor_the_time_is_still_given(box):
    box.set(has_power=0, has_instant=0, has_counter=0)
    assert "no power sensor" in box.run("measure", "--", "true").stderr
    box.no_gpu()
    assert "driver is not loaded" in box.run("measure", "--", "true").stderr
    (box.driver / "libnvidia-ml.so.1").unlink()
    box.file("driver/libnvidia-ml.so.1", "")
    assert "library was not found" in box.run("measure", "--", "true").stderr
    result = box.json("measure", "--", "sleep", 0.1)
    assert result["time_s"] >= 0.1 and result["gpu_energy_j"] is None and result["devices"] == []


def test_a_gpu_lost_mid_run_has_no_energy(box):
    done = box.run("measure", "--gpu", 0, "--", "sh", "-c", f"{box.tool} set 0 lost=1; sleep 0.1")
    assert "lost" in done.stderr
    assert [(m["status"], m["energy_j"]) for m in box.stored()] == [("device_lost", None)]


def test_the_commands_status_input_and_output_pass_through(box):
    done = box.run("measure", "--", "sh", "-c", "cat; exit 7", status=7, input="hello")
    assert done.stdout == "hello"
    box.run("measure", "--", "sh", "-c", "kill -SEGV $$", status=139)
    assert [m["status"] for m in box.stored()] == ["failed", "crashed"]
    assert "hello" in box.run("measure", "--json", "--", "echo", "hello").stderr
    box.fails(127, "no such command", "measure", "--", "no-such-program")
    box.fails(127, "no such command", "measure", "--repeat", "1s", "--", "no-such-program")


def test_a_timeout_ends_the_whole_tree(box):
    box.fails(1, "timed out", "measure", "--timeout", "300ms", "--", "sh", "-c", "(setsid sleep 60 &); sleep 60")
    assert box.processes("sleep") == []


def write_zones(box, microjoules):
    for zone, name in {
        "intel-rapl:0": "package-0",
        "intel-rapl:0:0": "core",
        "intel-rapl:0:1": "dram",
        "intel-rapl:1": "psys",
        "intel-rapl-mmio:0": "package-0",
    }.items():
        box.file(f"powercap/{zone}/name", name + "\n")
        box.file(f"powercap/{zone}/energy_uj", f"{microjoules}\n")
        box.file(f"powercap/{zone}/max_energy_range_uj", "100000000\n")


def test_rapl_is_unwrapped_and_only_disjoint_domains_count(box):
    write_zones(box, 90_000_000)
    # Written in place, as the kernel's files are never empty.
    step = "for f in powercap/*/energy_uj; do echo $uj 1<>$f; done; sleep 0.4"
    script = f"for uj in 50000000 20000000; do {step}; done"
    assert box.json("measure", "--", "sh", "-c", script)["cpu_energy_j"] == pytest.approx(2 * (60 + 70))


def test_dies_that_show_one_counter_count_once_even_without_a_range(box):
    for zone, name, start in [(0, "package-0-die-0", 1), (1, "package-0-die-1", 1), (2, "package-1-die-0", 1)]:
        box.file(f"sys/class/powercap/intel-rapl:{zone}/name", name + "\n")
        box.file(f"sys/class/powercap/intel-rapl:{zone}/energy_uj", f"{start}0000000\n")
    del box.env["WATTUNE_POWERCAP_DIR"]
    box.env["WATTUNE_SYSFS_DIR"] = str(box.dir / "sys")
    script = "for f in sys/class/powercap/*/energy_uj; do echo 30000000 1<>$f; done"
    assert box.json("measure", "--", "sh", "-c", script)["cpu_energy_j"] == pytest.approx(40)


def test_an_unreadable_cpu_sensor_names_the_remedy_and_goes_on(box):
    write_zones(box, 0)
    (box.dir / "powercap/intel-rapl:0/energy_uj").unlink()
    assert "sudo wattune" in box.run("measure", "--", "true").stderr
    result = box.json("measure", "--gpu", 0, "--", *box.load("0.3:200"))
    assert result["cpu_energy_j"] is None and result["gpu_energy_j"] > 50
