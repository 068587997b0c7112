import os
import shlex
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest
from sandbox import BUILD, OWN_TIME, UUIDS, wait_until
from sanitizers import skip_if_sanitized
from slurm import ARRAY_LIMIT, running_slurm, why_unavailable

QUICK = ("--slurm", "--warmup", 0, *OWN_TIME)
GPU = "--sbatch=--gpus=1"
pytestmark = pytest.mark.xdist_group("slurm")  # one cluster serves them all, in turn


@pytest.fixture(scope="module")
def inside():
    if reason := why_unavailable():
        pytest.skip(reason)
    with tempfile.TemporaryDirectory() as name, running_slurm(Path(name)) as words:
        yield words


@pytest.fixture
def cluster(box, inside):
    box.wattune = box.script("wattune", f'exec {shlex.join(inside)} {box.wattune} "$@"')
    box.slurm = lambda *words: box.call(*inside, *words).stdout.split()
    yield box
    box.slurm("scancel", "--user=root")


def log(box):
    (box.dir / "log").touch()
    return [line.split() for line in (box.dir / "log").read_text().splitlines()]


def held_job(box):
    """Its third run waits for the file `go`."""
    wait = "[ $(wc -l < log) = 3 ] && until [ -e go ]; do sleep 0.1; done"
    job = box.script("job", f'echo "$1 $SLURM_JOB_ID" >> log; {wait}; echo "in $1 seconds"')
    return *QUICK, "--max-tasks", 1, "--runs", 2, "-p", "n=1,2", f"{job} {{n}}"


def started_and_held(box, args):
    process = box.start("bench", *args)
    wait_until(lambda: len(log(box)) == 3, 40)
    return process


def requeue_and_wait(box, process):
    job = log(box)[0][1]
    box.slurm("scontrol", "requeue", job)
    wait_until(lambda: box.slurm("squeue", "--noheader", f"--jobs={job}", "--format=%T") == ["PENDING"], 20)
    # Slurm would wait two minutes. It fails a job that restarts in the second in which its credential was revoked.
    box.slurm("scontrol", "update", f"JobId={job}", "StartTime=now+1")
    process.wait(60)


def test_a_grid_fits_the_array_limit_and_asks_for_no_gpu(cluster):
    job = cluster.script(
        "job", 'echo "$SLURM_ARRAY_TASK_ID $SLURM_CPUS_PER_TASK" >> log; echo "in $1 seconds"; [ $1 != 5 ]'
    )
    results = cluster.json("bench", *QUICK, "--sbatch=-c 2", "--runs", 1, "-p", "n=1..7", f"{job} {{n}}", status=1)[
        "results"
    ]
    assert [r["time_s"] and r["time_s"]["mean"] for r in results] == [1, 2, 3, 4, None, 6, 7]
    assert {tuple(line) for line in log(cluster)} == {(str(task), "2") for task in range(ARRAY_LIMIT)}
    assert not any(r["gpu_uuids"] for r in results)
    assert not list(cluster.dir.glob(".wattune*"))


def test_each_task_measures_and_sets_the_gpu_that_it_was_given(cluster):
    job = cluster.script("job", f"{cluster.tool} work $CUDA_VISIBLE_DEVICES 0.6 0.6")
    results = cluster.json("bench", *QUICK, GPU, "--runs", 1, "-p", "n=1,2", "-p", "core_mhz=900,1500", f"{job} {{n}}")[
        "results"
    ]
    assert sorted(uuid for r in results for uuid in r["gpu_uuids"]) == sorted(2 * UUIDS)
    assert [r["knob_energy_ratio"] for r in results[::2]] == pytest.approx([177.4 / 300] * 2, rel=0.06)
    assert cluster.untouched()


def play_gpu_plugin(cluster, before, after):
    """Debian's Slurm has no NVML plug-in, so a wrapper does its part around the real step, with the clock as $core."""
    cluster.script(
        "driver/srun",
        f"""echo "$4" >> log; core=${{4#*=}}; core=${{core%%,*}}; [ $core = high ] && core=1500
        gpu() {{ {cluster.tool} set $CUDA_VISIBLE_DEVICES "$@"; }}
        case $4 in *memory=*) {before};; esac; {shutil.which("srun")} "$@"; {after}""",
    )
    cluster.set(denied=1, has_app_clocks=1)
    job = cluster.script("job", f"{cluster.tool} work $CUDA_VISIBLE_DEVICES 0.4 0.6")
    return "bench", *QUICK, GPU, "--runs", 1, "-p", "core_mhz=900", job


@pytest.mark.parametrize("resets", [True, False])
def test_without_root_slurm_is_asked_for_the_clock(cluster, resets):
    after = "gpu app_core=0 app_mem=0" if resets else ":"
    (result,) = cluster.json(*play_gpu_plugin(cluster, "gpu app_core=$core app_mem=5000", after))["results"]
    assert result["status"] == "ok"
    assert log(cluster) == [["--gpu-freq=900,memory=high"]] + [["--gpu-freq=high,memory=high"]] * (not resets)
    assert all(gpu["app_core"] in (0, 1500) for gpu in cluster.knobs())


@pytest.mark.parametrize(
    "plugin, cause",
    [(":", "the GPU ran at 1500"), ("echo Could not set frequencies for all GPUs. >&2", "Slurm could not set them")],
)
def test_a_clock_that_slurm_did_not_set_fails_the_run(cluster, plugin, cause):
    done = cluster.call(cluster.wattune, *play_gpu_plugin(cluster, plugin, ":"))
    assert done.returncode != 0 and cause in done.stdout + done.stderr
    assert not any(run["status"] == "ok" for run in cluster.stored())


def test_ctrl_c_cancels_our_jobs_and_only_ours(cluster):
    (other,) = cluster.slurm("sbatch", "--parsable", "--job-name=wattune", "--output=/dev/null", "--wrap=sleep 100")
    process = started_and_held(cluster, held_job(cluster))
    os.kill(process.pid, signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    wait_until(lambda: cluster.slurm("squeue", "--noheader", "--format=%A") == [other], 20)
    assert len(cluster.stored()) == 2


def test_resume_collects_the_work_of_a_dead_submitter_once(cluster):
    args = held_job(cluster)
    process = started_and_held(cluster, args)
    wait_until(cluster.stored)
    process.kill()
    cluster.file("go", "")
    assert [r["runs"] for r in cluster.json("bench", "--resume", *args)["results"]] == [2, 2]
    assert len(log(cluster)) == len(cluster.stored()) == 4


def test_a_requeued_task_goes_on_where_it_was(cluster):
    process = started_and_held(cluster, held_job(cluster))
    requeue_and_wait(cluster, process)
    assert (process.returncode, [line[0] for line in log(cluster)]) == (0, list("11222"))
    assert [run["status"] for run in cluster.stored()] == ["ok"] * 4


def test_a_preempted_task_is_recorded_once_and_resumed(cluster):
    args = held_job(cluster)
    process = started_and_held(cluster, args)
    cluster.slurm("scancel", log(cluster)[0][1])
    assert process.wait() == 1
    cluster.run("bench", "--resume", *args)
    assert [run["status"] for run in cluster.stored()] == ["ok", "ok", "interrupted", "ok", "ok"]


def test_a_search_judges_each_trial_against_its_own_board(cluster):
    job = cluster.script(
        "job", 'echo "in $(((10 + ($1 - 4) * ($1 - 4)) * (1 + 2 * (SLURM_ARRAY_TASK_ID % 2)))) seconds"'
    )
    axes = ("-p", "x=1..6", "--strategy", "exhaustive", "--max-tasks", 2, "--default", "x=1")
    (result,) = cluster.json("tune", "--slurm", *axes, *OWN_TIME, "--", job, "{x}")["results"]
    assert (result["best"], result["slowdown"]) == ({"x": 4}, pytest.approx(10 / 19 - 1))


def test_knobs_are_tuned_in_one_task(cluster):
    job = cluster.script("job", f"{cluster.tool} work $CUDA_VISIBLE_DEVICES 0.25 0.6")
    (result,) = cluster.json("tune", "--slurm", GPU, "--budget", 3, *OWN_TIME, "--", job)["results"]
    assert result["energy_saving"] > 0.1
    assert cluster.json("list")["bests"][0]["setting"] == result["best"]
    assert len(cluster.stored()) == result["runs"]


def held_tuning(box):
    """Its third run waits until it is ended."""
    hold = "[ $(wc -l < log) = 3 ] && sleep 100"
    work = f"{box.tool} work $CUDA_VISIBLE_DEVICES 0.25 0.6"
    job = box.script("job", f'echo "$CUDA_VISIBLE_DEVICES $SLURM_JOB_ID" >> log; {hold}; {work}')
    args = ("--slurm", GPU, "--budget", 3, *OWN_TIME, "--", job)
    process = box.start("tune", *args)
    wait_until(lambda: len(log(box)) == 3, 40)
    return process, args


def runs_that_worked(box):
    return [run for run in box.stored() if run["status"] == "ok"]


def test_a_requeued_search_of_knobs_counts_its_earlier_runs(cluster):
    process, args = held_tuning(cluster)
    requeue_and_wait(cluster, process)
    assert process.returncode == 0
    runs = len(log(cluster))
    (result,) = cluster.json("tune", "--resume", *args)["results"]
    assert len(runs_that_worked(cluster)) == result["runs"] == runs - 1 == len(log(cluster)) - 1


@pytest.mark.parametrize("board", [0, 1])
def test_a_preempted_search_of_knobs_goes_on_only_on_its_own_board(cluster, board):
    process, args = held_tuning(cluster)
    cluster.slurm("scancel", log(cluster)[0][1])
    assert process.wait() == 1
    wait_until(lambda: not cluster.slurm("squeue", "--noheader"), 20)
    if board == 1:
        cluster.slurm("sbatch", "--gpus=1", "--output=/dev/null", "--wrap=sleep 100")
        wait_until(lambda: cluster.slurm("squeue", "--noheader", "--states=RUNNING"), 20)
    (result,) = cluster.json("tune", "--resume", *args)["results"]
    assert [int(line[0]) for line in log(cluster)[2:4]] == [0, board]
    assert result["energy_saving"] > 0.1
    assert len(runs_that_worked(cluster)) == len(log(cluster)) - 1 == result["runs"] + 2 * board
    assert cluster.untouched()


def test_what_sbatch_refuses_is_reported(cluster):
    cluster.fails(1, "artition", "bench", "--slurm", "--sbatch=--partition=absent", "true")
    cluster.fails(2, "--max-tasks", "bench", "--slurm", "--sbatch=--array=1-5", "true")
    assert not list(cluster.dir.glob(".wattune*"))


@skip_if_sanitized("Python cannot load the module")
def test_inside_a_job_run_and_a_tuner_ask_slurm_for_the_clock(cluster):
    play_gpu_plugin(cluster, "gpu app_core=$core app_mem=5000", "gpu app_core=0 app_mem=0")
    loop = f"""import json, subprocess, wattune
with wattune.Tuner(warmup_steps=0) as tuner:
    for _ in range(600):
        subprocess.run("{cluster.tool} work $CUDA_VISIBLE_DEVICES 0.1 0.6", shell=True, capture_output=True)
        tuner.step()
        if tuner.status.overall_energy_saving > 0: break
"""
    body = f"""{BUILD}/wattune run --set core_mhz=900 -- ./job
        PYTHONPATH={BUILD}/python {sys.executable} -B {cluster.file("loop.py", loop)}"""
    cluster.slurm("sbatch", "--wait", "--gpus=1", "--output=job.log", cluster.script("batch", body))
    assert log(cluster) == [["--gpu-freq=900,memory=high"], ["--gpu-freq=1440,memory=high"]], (
        cluster.dir / "job.log"
    ).read_text()
    assert cluster.untouched()
