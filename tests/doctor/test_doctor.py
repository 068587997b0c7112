import getpass
import json
import socket

import pytest
from sandbox import BUILD, GEFORCE, HOPPER, UUIDS


def problems(findings):
    return {finding["topic"]: finding for finding in findings if finding["grade"] == "problem"}


def test_it_says_what_works_and_changes_nothing(box):
    box.set(1, has_power=0, has_instant=0, has_counter=0, other_process=1)
    first, second = box.json("doctor")["devices"]
    assert (first["uuid"], first["can_measure"], first["can_tune"]) == (UUIDS[0], True, None)
    assert problems(first["findings"]) == {}
    assert not second["can_measure"] and set(problems(second["findings"])) == {"energy", "sharing"}
    assert "PROBLEM" in box.run("doctor").stdout
    box.env["WATTUNE_READ_ONLY"] = "1"
    assert box.json("doctor")["devices"][0]["can_tune"] is False
    assert box.gpu(0)["writes"] == box.gpu(1)["writes"] == 0 and not (box.dir / "results.db").exists()


def test_without_a_gpu_it_gives_the_cause(box):
    box.no_gpu()
    report = box.json("doctor", "--load")
    assert report["devices"] == [] and "not loaded" in problems(report["findings"])["GPU"]["text"]


def test_what_a_killed_run_left_is_reported_and_not_undone(box):
    box.run("run", "--gpu", 0, "--set", "power_limit_w=200", "--", "cp", "-r", "state", "copy")
    box.set(0, limit_mw=200_000)
    box.env["WATTUNE_STATE_DIR"] = "copy"
    assert "wattune restore" in problems(box.json("doctor")["findings"])["restoring"]["remedy"]
    assert box.gpu()["limit_mw"] == 200_000


def replay(box, path):
    library = box.driver / "libnvidia-ml.so.1"
    library.unlink()
    library.symlink_to(BUILD / "stand-in/libreplay_driver.so")
    box.env["REPLAY_FILE"] = str(path)


def test_a_load_test_is_recorded_and_the_recording_replays(box):
    box.set(**HOPPER | GEFORCE, read_loss_s=0.01, has_gpm=1)
    (live,) = box.json("doctor", "--gpu", 1, "--load", "--record", "calls.jsonl")["devices"]
    assert "counter" in problems(live["findings"])
    assert live["load"]["power_period_s"] == pytest.approx(0.1, rel=0.1)
    assert (live["load"]["at_rest"]["core_mhz"], live["load"]["at_rest"]["idle"]) == (210, True)
    assert box.gpu(1)["writes"] == box.gpu(1)["open_handles"] == 0

    text = (box.dir / "calls.jsonl").read_text()
    calls = list(map(json.loads, text.splitlines()))[1:]
    assert all(call.keys() == {"t_s", "took_s", "call", "status", "args"} for call in calls)
    strings = {argument for call in calls for argument in call["args"] if isinstance(argument, str)}
    assert strings == {*UUIDS, "Stand-in GeForce", "575.51.03"} and not strings & {
        getpass.getuser(),
        socket.gethostname(),
    }

    listed = box.json("devices", "--gpu", 1)["devices"][0]
    replay(box, box.dir / "calls.jsonl")
    assert box.json("devices", "--gpu", 1)["devices"][0]["knobs"] == listed["knobs"]
    (replayed,) = box.json("doctor", "--gpu", 1, "--load")["devices"]
    assert replayed["load"]["at_rest"] == live["load"]["at_rest"]
    assert replayed["load"]["under_load"]["power_w"] > 200
