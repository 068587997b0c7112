"""Runs that are killed at random moments, while the driver fails or the disk is full. A trial's number is its seed."""

import os
import random
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from amd_tree import MI300X, TWEAKED_RADEON, plug_in_amd
from sandbox import BUILD, OWN_TIME, PASCAL, send_signal, wait_until
from sweeps import csv_text, sweep_rows

TRIALS = int(os.environ.get("WATTUNE_FAULT_TRIALS", 36))
BOARDS = [{}, {"has_mem_locks": 1}, PASCAL, PASCAL | {"app_core": 1200, "app_mem": 5000}]
AMD_BOARDS = [MI300X, TWEAKED_RADEON]
COMMANDS = ("tune", "run", "bench", "auto")
VICTIMS = ("wattune", "guardian", "both")
TROUBLES = ("none", "driver", "disk")


def command_line(box, command):
    job = box.job(seconds=0.05)
    if command == "tune":
        return "tune", "--gpu", 0, *OWN_TIME, "--budget", 2, "--prior", "none", "--", *job
    if command == "run":
        return "run", "--set", "core_mhz=900,power_limit_w=200", "--", *box.job(seconds=0.2)
    if command == "auto":
        return "auto", "--max-slowdown", "20%", "--", *box.training(120, prints="step ")
    knobs = "--param", "core_mhz=900,1200", "--param", "power_limit_w=200,250"
    return "bench", *knobs, "--runs", 2, "--warmup", 0, " ".join(map(str, job))


def wait_for_a_change(box, process):
    while process.poll() is None and not any(box.dir.glob("state/*.journal")):
        time.sleep(0.004)


def cause_trouble(box, trouble, pick):
    if trouble == "disk":
        box.file("driver/disk_full", "")
    if trouble == "driver":
        box.set(0, **pick.choice([{"lost": 1}, {"failing_writes": pick.randint(1, 12)}]))


def kill(box, process, victim):
    if victim == "wattune":
        process.kill()
    elif victim == "guardian":
        box.signal_all(signal.SIGKILL, "wattune-guardian")
    else:
        # Stopped first, so that neither sees the other die. A job that is just starting may change its name meanwhile.
        stopped = box.processes("wattune")
        send_signal(signal.SIGSTOP, stopped)
        send_signal(signal.SIGKILL, {*stopped, *box.processes("wattune")})


def integrity_of(store):
    with closing(sqlite3.connect(store)) as database:
        return database.execute("PRAGMA integrity_check").fetchall()


@pytest.mark.parametrize("trial", range(TRIALS))
def test_a_killed_run_leaves_no_gpu_changed_and_loses_no_result(box, trial, record_property):
    pick = random.Random(trial)
    command, victim, trouble = COMMANDS[trial % 4], VICTIMS[trial // 4 % 3], TROUBLES[trial // 12 % 3]
    board = pick.choice(BOARDS + AMD_BOARDS)
    if board in AMD_BOARDS:
        plug_in_amd(box, board)
    elif board:
        box.set(**board)
    found = box.knobs()
    # The other trials may die while they create the store.
    earlier = box.json("import", "-", input=csv_text(sweep_rows()))["imported"] if pick.random() < 0.5 else 0
    preloaded = box.env.get("LD_PRELOAD", "")
    box.env["LD_PRELOAD"] = f"{preloaded} {BUILD}/stand-in/libfull_disk.so"

    process = box.start(*command_line(box, command), stderr=subprocess.PIPE, text=True)
    if pick.random() < 0.8:
        wait_for_a_change(box, process)
    # Squared, because the moments just after the start and just after a change are the delicate ones.
    time.sleep(5 * pick.random() if command == "auto" else 0.3 * pick.random() ** 2)
    cause_trouble(box, trouble, pick)
    time.sleep(0 if trouble == "none" else 0.2 * pick.random() ** 2)
    record_property("changed_at_kill", any(box.dir.glob("state/*.journal")))
    kill(box, process, victim)
    said = process.communicate(timeout=60)[1]
    wait_until(lambda: not box.processes(), seconds=30)
    story = f"{command}, {victim} killed, trouble: {trouble}\n{said}"

    if victim != "both" and trouble != "driver":
        assert box.knobs() == found, f"the survivor did not restore: {story}"
    if trouble == "driver":
        box.set(0, lost=0, failing_writes=0)
    # The disk is still full.
    recovery = box.json("restore")
    record_property("needed_recovery", bool(recovery["restored"]))
    assert box.knobs() == found and not recovery["held"] and not any(box.dir.glob("state/*.journal")), story

    box.env["LD_PRELOAD"] = preloaded
    stored = [run["origin"] for run in box.stored()]
    assert integrity_of(box.dir / "results.db") == [("ok",)], story
    assert stored.count("recorded") == earlier, story
    if command == "auto":
        return
    # A run is stored before the next one starts, and before Wattune shows it or ends well.
    shown = sum(line.startswith("run ") for line in said.splitlines())
    ended_well = process.returncode == 0 and "not stored" not in said
    assert stored.count("measured") >= max(shown, box.gpu()["runs"] - (not ended_well)), story
