import json
import os
import signal

import pytest
from sandbox import OWN_TIME, true_joules, wait_until


def test_heats_to_the_target_and_frees_everything(box):
    result = box.json("heat", "--gpu", 1, "--to", "60C")
    assert (result["end"], result["start_temperature_c"]) == ("reached", 35)
    assert 60 <= result["temperature_c"] < 70
    assert box.gpu(1)["open_handles"] == 0
    assert box.gpu(1)["writes"] == 0


def test_a_users_command_heats_and_is_ended(box):
    assert box.json("heat", "--gpu", 0, "--to", 55, "--", *box.load("60:300"))["end"] == "reached"
    assert not box.processes("stand_in_tool")
    box.fails(1, "status 1", "heat", "--gpu", 1, "--", "false")


def test_stops_at_the_time_limit_and_at_a_thermal_throttle(box):
    assert box.json("heat", "--gpu", 0, "--max-time", "0.3s", "--", "sleep", 60, status=1)["end"] == "time_limit"
    box.set(overheated=1)
    assert box.json("heat", "--gpu", 0, status=1)["end"] == "throttled"


def test_ctrl_c_frees_the_gpu(box):
    process = box.start("heat", "--gpu", 0, "--to", 84)
    wait_until(lambda: box.gpu()["open_handles"] == 5)
    os.kill(process.pid, signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    assert box.gpu()["open_handles"] == 0


@pytest.mark.parametrize("words", [("heat", "--to", "88C"), ("tune", "--heat", "88C", "--", "true")])
def test_a_target_near_the_slowdown_temperature_is_refused(box, words):
    box.fails(2, "the most is 84 C", *words)


def test_the_heater_is_not_measured(box):
    done = box.run("measure", "--json", "--gpu", 0, "--heat", "70C", "--", *box.load("0.5:100"))
    result = json.loads(done.stdout)
    (gpu,) = result["devices"]
    assert gpu["temperature_c"] > 58 and "not this command's" not in done.stderr
    assert gpu["energy_j"] == pytest.approx(true_joules(result["time_s"], 50, 0.5), rel=0.15)


def test_the_card_is_kept_warm_between_runs(box):
    job = box.script("job", "sleep 0.7; echo in 1 seconds")
    box.run("bench", "--gpu", 0, "--heat", 65, "--warmup", 0, "--runs", 3, *OWN_TIME, job)
    assert all(run["gpus"][0]["temperature_c"] > 55 for run in box.stored())
