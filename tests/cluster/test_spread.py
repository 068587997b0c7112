import os
import signal

import pytest
from sandbox import OWN_TIME, UUIDS, wait_until


def job(box, seconds):
    body = f"case $CUDA_VISIBLE_DEVICES in GPU-0*) i=0;; *) i=1;; esac; {box.tool} work $i {seconds} 0.6"
    return f"{box.script('job', body)} {{n}}"


def test_a_grid_is_spread_and_each_point_stays_on_its_board(box):
    box.set(gpu=1, counter_gain=1.04)
    axes = ("-p", "n=1,2", "-p", "core_mhz=900,1500")
    results = box.json("bench", "--spread", "--warmup", 0, "--runs", 1, *OWN_TIME, *axes, job(box, 0.5))["results"]
    assert [r["gpu_uuids"] for r in results] == [UUIDS[:1]] * 2 + [UUIDS[1:]] * 2
    assert [r["knob_energy_ratio"] for r in results[::2]] == pytest.approx([177.4 / 300] * 2, rel=0.06)
    assert box.untouched()


def test_tasks_end_with_their_submitter_and_put_the_gpus_back(box):
    process = box.start("bench", "--spread", "-p", "n=1,2", "-p", "core_mhz=900", job(box, 60))
    wait_until(lambda: box.gpu(0)["runs"] and box.gpu(1)["runs"])
    os.kill(process.pid, signal.SIGKILL)
    wait_until(lambda: box.untouched() and not box.processes())


def test_a_point_that_resumes_on_another_board_starts_again(box):
    args = ("bench", "--resume", "--warmup", 0, "true")
    box.run(*args, "--gpu", 0, "--runs", 1)
    (result,) = box.json(*args, "--gpu", 1, "--runs", 2)["results"]
    assert (result["runs"], result["gpu_uuids"], len(box.stored())) == (2, UUIDS[1:], 3)


def test_different_models_are_not_mixed(box):
    box.set(gpu=1, faster_model=1)
    box.fails(2, "one model", "bench", "--spread", "true")


def test_a_scaling_series_stays_on_one_board(box):
    axes = ("-p", "size=1,2", "-p", "t=1..3", "--scaling", "t")
    results = box.json("bench", "--spread", "--warmup", 0, "--runs", 1, *axes, "true {size} {t}")["results"]
    assert [r["gpu_uuids"] for r in results] == [UUIDS[:1]] * 3 + [UUIDS[1:]] * 3
