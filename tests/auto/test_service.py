"""`auto --gpu`, which finds jobs by itself and does what each of them asks."""

import csv
import io
import json
import os
import shlex
import shutil
import signal
import sys

import pytest
from cluster.slurm import running_slurm, why_unavailable
from report.browser import opened
from sandbox import BUILD, wait_until
from sanitizers import skip_if_sanitized
from watching import (
    ENDLESS,
    PATIENCE_S,
    is_lowered,
    job_series,
    result_of,
    start_job,
    start_service,
    wait_for_message,
    wait_for_tuning,
    wait_for_witness,
)


def start_with(box, gpu, **variables):
    return start_job(
        box, ["env", *(f"{name}={value}" for name, value in variables.items()), *box.training(ENDLESS, gpu)]
    )


def by_gpu(result):
    return {job["gpus"][0]: job for job in result["jobs"]}


@pytest.mark.parametrize(
    "variables, reason",
    [
        ({"WATTUNE_TUNE": "Off"}, "opted_out"),
        ({"WATTUNE_MAX_SLOWDOWN": "a little"}, "bad_setting"),
        ({"WATTUNE_MAX_LATENCY": "token=5"}, "bad_setting"),
    ],
)
def test_a_job_that_cannot_be_tuned_is_measured_and_troubles_no_other(box, variables, reason):
    service, port = start_service(box, "--strict")
    start_with(box, 0, **variables)
    start_with(box, 1, WATTUNE_MAX_SLOWDOWN="2%")
    wait_for_tuning(box, 1)
    wait_until(lambda: job_series(port, "untuned", "reason") == {"0": reason}, PATIENCE_S)
    wait_for_message(box, next(iter(variables)))
    jobs = by_gpu(result_of(service))
    assert box.gpu(0)["writes"] == 0 and jobs[0]["gpu_energy_j"] > 0 and jobs[0]["slowdown"] == 0
    assert jobs[1]["goal"]["max_slowdown"] == 0.02 and box.untouched()


def test_only_the_jobs_that_ask_are_tuned_if_the_administrator_says_so(box):
    service, port = start_service(box, "--tune-jobs", "asking")
    start_with(box, 0)
    start_with(box, 1, WATTUNE_TUNE="on")
    wait_for_tuning(box, 1)
    wait_until(lambda: job_series(port, "untuned", "reason") == {"0": "not_asked"}, PATIENCE_S)
    assert len(result_of(service)["jobs"]) == 2 and box.gpu(0)["writes"] == 0


def test_a_jobs_series_go_when_it_does_and_the_trials_of_one_script_are_jobs_of_their_own(box):
    service, port = start_service(box)
    trials = [shlex.join(map(str, box.training(ENDLESS, gpu))) for gpu in (0, 1)]
    start_job(box, ["sh", "-c", f"{trials[0]} & echo $! >first; {trials[1]}; wait"])
    wait_until(lambda: set(job_series(port, "energy_joules_total", "user")) == {"0", "1"}, PATIENCE_S)
    os.kill(int((box.dir / "first").read_text()), signal.SIGKILL)
    wait_until(lambda: set(job_series(port, "energy_joules_total", "user")) == {"1"}, PATIENCE_S)
    result = result_of(service)
    assert result["gpu_energy_j"] == pytest.approx(sum(job["gpu_energy_j"] for job in result["jobs"]))


LOOP = """
import ctypes, wattune
driver = ctypes.CDLL("libnvidia-ml.so.1")
work = lambda: driver.stand_in_work(0, ctypes.c_double(0.05), ctypes.c_double(0.6))
while not __import__("os").path.exists("go"):
    work()
with wattune.Tuner(gpu=0, max_slowdown=0.005) as tuner:
    while True:
        work()
        tuner.step()
"""


@skip_if_sanitized("Python cannot load the module")
def test_a_users_own_tuner_is_told_of_the_service_which_keeps_to_its_limit(box):
    service, _ = start_service(box)
    with open(box.dir / "job.log", "w") as log:
        start_job(box, ["env", f"PYTHONPATH={BUILD / 'python'}", sys.executable, "-c", LOOP], stderr=log)
    wait_for_tuning(box)
    box.file("go", "")
    wait_until(lambda: "service tunes the jobs" in (box.dir / "job.log").read_text(), PATIENCE_S)
    wait_for_message(box, "own limit of 0.5%")
    assert by_gpu(result_of(service))[0]["goal"]["max_slowdown"] == 0.005
    assert "untouched" not in (box.dir / "job.log").read_text()


def test_a_slurm_job_is_known_by_its_number_and_its_output_file(box):
    if why := why_unavailable():
        pytest.skip(why)
    (box.dir / "slurm").mkdir()
    with running_slurm(box.dir / "slurm") as inside:
        service, _ = start_service(box)
        job = shlex.join(map(str, box.training(ENDLESS, prints="step ")))
        # What a job says of itself counts for nothing.
        submitted = box.call(*inside, "sbatch", "--parsable", "--wrap", f"srun env SLURM_JOB_ID=777 {job}")
        wait_for_witness(box, "step N")
        (told,) = result_of(service)["jobs"]
        box.call(*inside, "scancel", submitted.stdout.strip())
        wait_until(lambda: not box.call(*inside, "squeue", "--noheader").stdout, PATIENCE_S)
    assert (told["slurm_job"], told["user"], told["progress"]) == (submitted.stdout.strip(), "root", "printed")
    assert "slurmstepd" not in told["workload"]


def test_what_stands_by_puts_back_a_service_that_was_killed_with_its_guardian(box):
    service, _ = start_service(box)
    start_with(box, 0)
    wait_for_tuning(box)
    guardians = box.processes("wattune-guardian")
    standing_by = box.start("restore", "--watch")
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in (service.pid, *guardians):
            os.kill(pid, number)
    wait_until(lambda: not is_lowered(box), PATIENCE_S)
    standing_by.terminate()
    assert standing_by.wait(PATIENCE_S) == 0 and box.untouched()


def fill_store(box, name, jobs):
    record = box.json("auto", "--simulate", "gemm") | {"timeline": [], "origin": "measured", "machine": name}
    records = [record | {"id": f"{name}-{i}", "gpu_energy_j": 1000.0} | job for i, job in enumerate(jobs)]
    documents = [{"kind": "auto", "key": one["id"], "record": one} for one in records]
    box.env["WATTUNE_DB"] = str(box.dir / f"{name}.db")
    box.run(
        "import", box.file("in.json", json.dumps({"wattune_export": 1, "documents": documents, "measurements": []}))
    )


def test_jobs_are_listed_exported_and_reported_by_their_owners(box):
    fill_store(box, "one", [{"user": "u1", "slurm_job": "7"}])
    shutil.copy(box.dir / "one.db", box.dir / "copy.db")
    fill_store(box, "two", [{"user": "u1", "pod": "p", "namespace": "<i>n</i>"}, {"user": "u2", "workload": "=1+1"}])
    assert [job["user"] for job in box.json("list", "--namespace", "<i>n</i>")["jobs"]] == ["u1"]
    assert "<i>n</i>/p" in box.run("list").stdout
    (row,) = csv.DictReader(io.StringIO(box.run("export", "--user", "u2").stdout))
    assert (row["machine"], row["gpu_energy_j"], row["workload"]) == ("two", "1000", "'=1+1")
    assert len(box.run("export").stdout.splitlines()) == 3

    before = (box.dir / "one.db").read_bytes()
    owners = box.json("report", "one.db", "copy.db", "two.db", "--out", "all.html")["owners"]
    totals = {kind: {row["name"]: row["gpu_energy_j"] for row in rows} for kind, rows in owners.items()}
    assert totals == {
        "users": {"u1": 2000, "u2": 1000},
        "slurm_jobs": {"7": 1000},
        "namespaces": {"<i>n</i>": 1000},
        "machines": {"two": 2000, "one": 1000},
    }
    assert (box.dir / "one.db").read_bytes() == before and "<i>n</i>" in opened(box, "all.html")["text"]
