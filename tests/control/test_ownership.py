"""Whose GPU it is."""

import shutil
import subprocess

import pytest
from sandbox import OWN_TIME, UUIDS, wait_until

SET_ON_FIRST = ("run", "--gpu", 0, "--set", "core_mhz=900")


def bystander(box, name="python"):
    """A process with this name that the job did not start."""
    program = box.dir / name
    shutil.copy(shutil.which("sleep"), program)
    return subprocess.Popen([program, "60"], env=box.env).pid


def other_job(box, gpu):
    process = subprocess.Popen(list(map(str, box.load("60:200", gpu=gpu))), env=box.env)
    wait_until(lambda: box.gpu(gpu)["worker"] == process.pid)
    return process.pid


def test_a_busy_gpu_is_refused_with_the_name_of_its_holder(box):
    pid = bystander(box)
    box.set(0, other_process=pid)
    assert ", user " in box.fails(3, f"process {pid} (python", *SET_ON_FIRST, "--", "true")
    assert box.gpu()["writes"] == 0
    box.run(*SET_ON_FIRST, "--force", "--", "true")


def test_a_desktop_and_an_mps_server_are_no_rivals_but_its_client_is(box):
    box.set(0, graphics_process=bystander(box, "firefox"), other_process=bystander(box, "nvidia-cuda-mps-server"))
    assert "not this command's" not in box.run(*SET_ON_FIRST, "--", *box.job()).stderr
    assert box.gpu()["last_core"] == 900
    box.set(0, mps_client=bystander(box))
    box.fails(3, "(python", *SET_ON_FIRST, "--", "true")


@pytest.mark.parametrize("blindness", ["no_process_list", "hides_worker"])
def test_work_shows_a_rival_that_the_driver_does_not_list(box, blindness):
    box.set(**{blindness: 1})
    box.run(*SET_ON_FIRST, "--", "true")
    other_job(box, 0)
    box.fails(3, "98% in use", *SET_ON_FIRST, "--", "true")
    assert "already running there" in box.run("measure", "--gpu", 0, "--", "true").stderr


def test_measure_says_when_other_work_is_in_its_figure(box):
    assert box.json("measure", "--gpu", 0, "--", *box.load("0.6:200"))["devices"][0]["other_processes"] == []
    pid = other_job(box, 1)
    said = box.run("measure", "--", *box.load("0.6:200")).stderr
    assert f"({UUIDS[1][:12]}) includes work that is not this command's: process {pid}" in said


def test_tuning_leaves_another_jobs_gpu_alone(box):
    other_job(box, 0)
    (result,) = box.json("tune", *OWN_TIME, "--budget", 3, "--", *box.job(gpu=1, seconds=0.4))["results"]
    assert result["device"] == "Stand-in GPU" and result["energy_saving"] > 0.1
    assert box.gpu(0)["writes"] == 0


def test_a_job_that_goes_to_the_busy_gpu_is_not_tuned(box):
    box.set(0, other_process=bystander(box))
    box.fails(3, "GPU 0 (Stand-in GPU) is busy", "tune", "--", *box.job(seconds=0.4))
    assert box.gpu(0)["writes"] == 0


def test_a_driver_with_wider_process_entries_is_read(box):
    box.set(0, wide_processes=1, graphics_process=bystander(box, "firefox"))
    run = box.json("run", "--gpu", 0, "--set", "core_mhz=900", "--", *box.job(seconds=0.5))
    assert (run["devices"][0]["used_by_job"], run["devices"][0]["other_processes"]) == (True, [])
