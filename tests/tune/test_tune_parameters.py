import json

import pytest
from caches import bowl, cache
from sandbox import OWN_TIME


@pytest.fixture
def job(box):
    body = '[ $1 = 5 ] && exit 1; echo "$1 $Y" >> log; echo "in $((10 + ($1 - 3) * ($1 - 3) + Y)) seconds"'
    return ("--param", "x=1..6", "--env", "Y=0..2", *OWN_TIME, "--", box.script("job", body), "{x}")


def test_a_commands_parameters_are_tuned_and_then_used(box, job):
    box.no_gpu()
    (result,) = box.json(
        "tune", "--strategy", "exhaustive", "--constraint", "x != 3 or Y > 0", "--default", "x=1,Y=0", *job
    )["results"]
    assert result["time_s"] == 11
    assert result["slowdown"] == pytest.approx(11 / 14 - 1)
    assert (len(result["tried"]), len(result["failures"])) == (17, 3)
    box.run("run", *job[-3:])
    assert (box.dir / "log").read_text().splitlines()[-1] == "{x} {Y}".format(**result["best"])


def test_resuming_with_a_larger_budget_repeats_no_trial(box, job):
    box.no_gpu()
    first, second = (box.json("tune", "--resume", "--budget", n, *job)["results"][0]["tried"] for n in (4, 9))
    assert (second[:4], len(second)) == (first, 9)


def test_parameters_and_knobs_together(box):
    axes = ("-p", "seconds=0.2,0.3", "-p", "core_mhz=900,1500", *OWN_TIME)
    (result,) = box.json("tune", *axes, "--", *box.job(gpu=1, seconds="{seconds}"))["results"]
    assert result["best"] == {"seconds": 0.2, "core_mhz": 900} and result["device"] == "Stand-in GPU"
    writes = box.gpu(0)["writes"]
    box.run("run", "--", *box.job(gpu=1, seconds="{seconds}"))
    assert box.gpu(1)["last_core"] == 900 and box.gpu(0)["writes"] == writes
    assert box.untouched()


def test_a_grid_of_low_clocks_is_judged_against_the_gpu_as_found(box):
    (result,) = box.json("tune", "-p", "core_mhz=600,900", "--gpu", 0, *OWN_TIME, "--", *box.job(core_share=1))[
        "results"
    ]
    assert result["best"] == result["default"] == {}
    box.run("run", "--gpu", 0, "--", *box.job(core_share=1))
    assert box.gpu()["last_core"] == 1500


def test_a_replay_of_parameters_has_no_default(box):
    path = box.file("cache.json", cache("GPU", bowl(5, 9)))
    (result,) = box.json("tune", "--replay", path, "--budget", 40)["results"]
    assert (result["default"], len(result["tried"]), result["share_of_optimum"]) == (None, 40, 1)
    box.fails(2, "--objective time", "tune", "--replay", path, "--objective", "energy")


def test_other_devices_guide_a_replay_and_its_own_rows_never_do(box):
    own, copy, other = (box.file(name, cache("", bowl(5, 9, scale))) for name, scale in (("a", 1), ("b", 1), ("c", 2)))
    alone, copied, guided = (
        box.json("tune", "--replay", own, "--budget", 3, *prior)["results"][0]
        for prior in ((), ("--prior", copy), ("--prior", other))
    )
    assert copied["tried"] == alone["tried"]
    assert guided["best"] == {"x": 5, "y": 9}


def test_a_t1_space(box):
    t1 = {
        "ConfigurationSpace": {
            "TuningParameters": [{"Name": "x", "Values": "range(1, 5)"}],
            "Conditions": [{"Expression": "x > 2"}],
        }
    }
    result = box.json(
        "tune",
        "--space",
        box.file("t1", json.dumps(t1)),
        "--objective",
        "time",
        *OWN_TIME,
        "--",
        "echo",
        "in {x} seconds",
    )
    assert result["results"][0]["best"] == {"x": 3}


def test_knobs_of_an_idle_gpu_are_refused(box):
    box.fails(1, "--gpu", "tune", "-p", "core_mhz=900,1500", "--gpu", 1, "--", *box.job())
    assert box.untouched()
