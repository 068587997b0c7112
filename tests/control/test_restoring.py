import json
import os
import signal
from pathlib import Path

import pytest
from sandbox import PASCAL, UUIDS, wait_until

SET = ("run", "--gpu", 0, "--set", "core_mhz=900,power_limit_w=200")
# One child leaves the session and is orphaned, one drops the environment, and all ignore a polite signal.
STUBBORN = "trap '' TERM; (setsid sleep 60 &); env -u WATTUNE_JOB sleep 60"


def hold(box, *command):
    process = box.start(*SET, "--", *(command or ("sleep", 60)))
    wait_until(lambda: box.processes("sleep"))
    assert (box.gpu()["core_lock"], box.gpu()["limit_mw"]) == (900, 200_000)
    return process


def kill_everything(box, process):
    box.signal_all(signal.SIGSTOP)
    box.signal_all(signal.SIGKILL)
    process.wait()
    wait_until(lambda: not box.processes())


def knobs_during(box, *args):
    return json.loads(box.run("run", "--gpu", 0, *args, "--", box.tool, "show", 0).stdout)


def test_the_administrators_limit_is_restored_not_the_factorys(box):
    during = knobs_during(box, "--set", "core_mhz=910,power_limit_w=200")
    assert (during["core_lock"], during["limit_mw"]) == (900, 200_000)
    assert box.untouched() and box.gpu(1)["writes"] == 0
    assert not list(box.dir.glob("state/*.journal"))


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_every_ending_restores_the_gpu_and_only_a_kill_of_wattune_alone_spares_the_job(box, send, number):
    process = hold(box)
    send(process.pid, number)
    job_survives = (send, number) == (os.kill, signal.SIGKILL)
    wait_until(lambda: box.untouched() and not box.processes("wattune" if job_survives else ""))
    assert process.wait() in (-number, 128 + number) and bool(box.processes("sleep")) == job_survives


def test_the_guardian_ends_a_stubborn_trial(box):
    process = box.start("bench", "--gpu", 0, "-p", "core_mhz=900", "--shell", STUBBORN)
    wait_until(lambda: len(box.processes("sleep")) == 2)
    process.kill()
    wait_until(lambda: box.untouched() and not box.processes())
    process.wait()


def test_a_job_may_finish_its_checkpoint_after_a_signal(box):
    process = hold(box, "sh", "-c", "trap 'sleep 0.5; touch saved; exit 5' TERM; sleep 60 & wait")
    process.terminate()
    assert process.wait() == 5 and (box.dir / "saved").exists() and box.untouched()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_dead_guardian_costs_the_setting_but_not_the_job(box, number):
    process = hold(box)
    box.signal_all(number, "wattune-guardian")
    wait_until(box.untouched)
    assert box.processes("sleep")
    box.signal_all(signal.SIGTERM, "sleep")
    process.wait()
    assert box.stored()[0]["status"] == "interrupted"


@pytest.mark.parametrize("next_start", [("restore",), ("devices",), (*SET, "--", "true")])
def test_the_journal_recovers_after_everything_was_killed(box, next_start):
    kill_everything(box, hold(box))
    assert not box.untouched()
    box.run(*next_start)
    assert box.untouched()
    assert box.json("restore") == {"restored": [], "held": []}


def test_a_journal_from_before_a_reboot_is_dropped(box):
    kill_everything(box, hold(box))
    journal = box.dir / f"state/{UUIDS[0]}.journal"
    journal.write_text(json.dumps(json.loads(journal.read_text()) | {"boot": "earlier"}))
    box.set(0, core_lock=0, core_floor=0, limit_mw=250_000)
    assert box.json("restore")["restored"] == []
    assert box.gpu()["limit_mw"] == 250_000 and not journal.exists()


def test_a_damaged_journal_is_named_and_kept(box):
    journal = box.file(f"state/{UUIDS[0]}.journal", "{")
    box.fails(3, str(journal), "restore")
    box.fails(3, str(journal), *SET, "--", "true")
    assert journal.exists() and box.untouched()


def test_a_restore_outlasts_passing_errors(box):
    box.run(*SET, "--", box.tool, "set", 0, "failing_writes=2")
    assert box.untouched()


def test_a_failed_restore_is_reported_and_stays_in_the_journal(box):
    assert "was not restored" in box.run(*SET, "--", box.tool, "set", 0, "lost=1").stderr
    wait_until(lambda: not box.processes())
    box.fails(3, "may still be changed", "restore")
    box.set(lost=0)
    assert box.json("restore")["restored"] == [UUIDS[0]] and box.untouched()


def test_nothing_changes_when_the_journal_cannot_be_written(box):
    box.env["WATTUNE_STATE_DIR"] = "/proc/none"
    box.fails(1, "/proc/none", *SET, "--", "touch", "ran")
    assert box.untouched() and not (box.dir / "ran").exists()


def test_one_holder_for_each_gpu(box):
    first = hold(box)
    box.fails(3, "another Wattune holds it", "run", "--gpu", 0, "--set", "core_mhz=600", "--", "true")
    assert box.json("restore") == {"restored": [], "held": [UUIDS[0]]}
    box.run("run", "--gpu", 1, "--set", "core_mhz=600", "--", "true")
    assert box.gpu()["core_lock"] == 900
    first.terminate()
    first.wait()


@pytest.mark.parametrize("command", [(*SET, "--", "touch", "ran"), ("tune", "--", "touch", "ran")])
def test_missing_permission_is_found_before_anything_runs(box, command):
    box.set(denied=1)
    box.fails(3, "permission", *command)
    box.set(denied=0)
    box.env["WATTUNE_READ_ONLY"] = "1"
    box.fails(3, "WATTUNE_READ_ONLY", *command)
    assert box.gpu()["writes"] == 0 and not (box.dir / "ran").exists()


def test_read_only_forbids_even_recovery(box):
    kill_everything(box, hold(box))
    box.env["WATTUNE_READ_ONLY"] = "1"
    box.fails(3, "WATTUNE_READ_ONLY", "restore")
    box.run("measure", "--", "true")
    assert box.gpu()["core_lock"] == 900


@pytest.mark.parametrize(
    "setting, cause",
    [
        ("core_mhz=5000", "600 to 1500"),
        ("core_mhz=900,power_limit_w=20", "100 to 350"),
        ("power_limit_w=340", "above the 320"),
        ("core_mhz=fast", "positive number"),
        ("fan=3", "not a GPU knob"),
        ("900", "NAME=VALUE"),
    ],
)
def test_an_impossible_setting_is_refused(box, setting, cause):
    box.fails(2, cause, "run", "--gpu", 0, "--set", setting, "--", "touch", "ran")
    assert box.untouched() and not (box.dir / "ran").exists()


def test_a_journal_of_version_1_is_still_undone(box):
    box.set(0, core_lock=900, core_floor=600, limit_mw=200_000)
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    undo = {"core_lock": [], "power_limit": [320_000]}
    entry = {"version": 1, "uuid": UUIDS[0], "boot": boot, "guardian_pid": 1, "guardian_started": 2**40, "undo": undo}
    box.file(f"state/{UUIDS[0]}.journal", json.dumps(entry))
    assert box.json("restore")["restored"] == [UUIDS[0]] and box.untouched()


def test_a_cap_that_someone_sets_meanwhile_is_kept(box):
    done = box.run(*SET, "--", box.tool, "set", 0, "limit_mw=150000")
    assert "Someone else has set GPU 0 (Stand-in GPU) to power_limit_w=150" in done.stderr
    assert (box.gpu()["limit_mw"], box.gpu()["core_lock"]) == (150_000, 0)
    assert box.stored()[0]["setting"] == {"core_mhz": 900}


@pytest.mark.parametrize("architecture", [4, 5])
@pytest.mark.parametrize("before", [{}, {"app_core": 1200, "app_mem": 5000}])
def test_application_clocks_serve_where_there_are_no_locks(box, architecture, before):
    box.set(**PASCAL | before | {"architecture": architecture})
    found = box.knobs()
    assert knobs_during(box, "--set", "core_mhz=900")["app_core"] == 900
    assert box.knobs() == found
