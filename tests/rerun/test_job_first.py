"""Nothing that goes wrong with Wattune harms the job of `run` or `measure`."""

import os
import signal
import subprocess

import pytest
from sandbox import OWN_TIME, wait_until

EXITS_7 = ("--", "sh", "-c", "exit 7")


def tune(box, *args):
    return box.json("tune", "--name", "job", *OWN_TIME, "--budget", 3, *args)["results"][0]["best"]


@pytest.mark.parametrize("trouble", ["nothing stored", "damaged store", "no home", "no permission", "busy", "no GPU"])
def test_the_job_runs_whatever_the_trouble_unless_strict(box, trouble):
    if trouble in ("no permission", "busy"):
        tune(box, "--gpu", 0, "--", *box.job())
        box.set(**{"denied" if trouble == "no permission" else "other_process": 1})
    if trouble == "damaged store":
        box.file("results.db", "not a database " * 1000)
    if trouble == "no home":
        del box.env["WATTUNE_DB"], box.env["WATTUNE_STATE_DIR"]
        box.env |= {"HOME": "/proc/none", "XDG_DATA_HOME": ""}
    if trouble == "no GPU":
        box.no_gpu()
    gpu = () if trouble == "no GPU" else ("--gpu", 0)
    assert "warning" in box.run("run", "--name", "job", *gpu, *EXITS_7, status=7).stderr
    box.run("measure", *EXITS_7, status=7)
    assert box.call(box.wattune, "run", "--strict", "--name", "job", *gpu, *EXITS_7).returncode in (1, 2, 3)


@pytest.mark.parametrize("command", [("measure",), ("run", "--set", "core_mhz=900")])
@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGRTMIN + 1])
def test_a_signal_reaches_the_job(box, command, number):
    job = box.script("job", f"trap 'exit 5' {int(number)}; touch ready; while :; do sleep 0.05; done")
    process = box.start(*command, "--", job)
    wait_until((box.dir / "ready").exists)
    process.send_signal(number)
    assert process.wait(10) == 5 and box.untouched()


@pytest.mark.parametrize("options", [(), OWN_TIME], ids=["plain", "through a pipe of ours"])
def test_the_job_and_its_output_outlive_a_killed_wattune(box, options):
    job = "echo before; touch ready; while [ ! -e go ]; do sleep 0.05; done; echo after; echo later >&2"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = box.start("run", "--set", "core_mhz=900", *options, "--", "sh", "-c", job, **pipes)
    assert process.stdout.readline() == "before\n"
    os.kill(process.pid, signal.SIGKILL)
    wait_until(box.untouched)
    box.file("go", "")
    assert process.stdout.read() == "after\n" and process.stderr.read().endswith("later\n")
    process.wait()


@pytest.mark.parametrize("options", [(), OWN_TIME], ids=["plain", "through a pipe of ours"])
def test_a_closed_output_ends_the_job_as_it_would_without_us(box, options):
    process = box.start("measure", *options, "--", "yes", stdout=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(10) == 128 + signal.SIGPIPE


def test_a_read_only_store_is_read(box):
    best = tune(box, "--gpu", 0, "--", *box.job())
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("needs root and namespaces")
    (box.dir / "kept").mkdir()
    (box.dir / "results.db").rename(box.dir / "kept/results.db")
    run = f"{box.wattune} run --name job --gpu 0 -- {' '.join(map(str, box.job()))}"
    script = f"mount --bind -o ro kept kept; WATTUNE_DB=kept/results.db {run}"
    done = box.call("unshare", "--mount", "sh", "-c", script)
    assert done.returncode == 0 and "not stored" in done.stderr and box.gpu()["last_core"] == best["core_mhz"]


def test_run_keeps_the_setting_for_the_tuned_job_and_drops_it_for_another(box):
    best = tune(box, "--gpu", 0, "--max-slowdown", "3%", "--", *box.training(9, step_s=0.2))
    run = ("run", "--name", "job", "--gpu", 0, "--")
    assert "warning" not in box.run(*run, *box.training(20, step_s=0.2)).stderr
    assert box.gpu()["last_core"] == best["core_mhz"] < 1400
    assert "not that of the job that was tuned" in box.run(*run, *box.training(25, step_s=0.2, core_share=1)).stderr
    assert box.gpu()["last_core"] == 1500 and box.stored()[-1]["setting"] == {}


def test_run_goes_back_to_the_default_when_the_job_uses_another_gpu(box):
    tune(box, "--", *box.job())
    both = f"{box.tool} train 1 15 0.2 0.6 & {box.tool} train 0 15 0.2 0.6; wait"
    assert "uses GPU 1" in box.run("run", "--name", "job", "--", "sh", "-c", both).stderr
    assert box.gpu(0)["last_core"] == 1500
