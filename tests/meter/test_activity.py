import pytest
from sandbox import HOPPER, OWN_TIME, true_joules

# The stand-in's activities at 350 W.
GPM = dict(
    sm_active=1, sm_occupancy=0.5, tensor_active=0.4, dram_active=0.3, fp64_active=0, fp32_active=0.2, fp16_active=0.1
)
ALWAYS = {"gpu_util_pct", "mem_util_pct", "user_s", "system_s"}


def test_activities_are_those_of_the_busy_gpu(box):
    box.set(**HOPPER, has_gpm=1)
    result = box.json("measure", "--", *box.load("1:350", gpu=1))
    assert set(result["counters"]) == ALWAYS | set(GPM)
    expected = GPM | {"gpu_util_pct": 98, "mem_util_pct": 40}
    assert {name: result["counters"][name] for name in expected} == pytest.approx(expected, rel=0.2)
    assert result["devices"][0]["counters"]["sm_active"] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(
    "driver, left",
    [({"has_gpm": 0}, set()), ({"gpm_fails": 1}, set()), ({"gpm_fails": 2}, set()), ({"gpm_fails": 3}, set(GPM))],
    ids=["no GPM", "sampling fails", "metrics fail", "one metric fails"],
)
def test_what_the_driver_lacks_is_left_out(box, driver, left):
    box.set(**HOPPER | {"has_gpm": 1} | driver)
    result = box.json("measure", "--gpu", 0, "--", *box.load("0.4:350"))
    assert set(result["counters"]) == ALWAYS | left - {"tensor_active"}
    assert result["status"] == "ok" and result["gpu_energy_j"] == pytest.approx(
        true_joules(result["time_s"], 140, 0.4), rel=0.15
    )


def test_a_short_run_has_no_activities(box):
    box.set(**HOPPER, has_gpm=1)
    result = box.json("measure", "--", "true")
    assert ("sm_active" in result["counters"]) == (result["time_s"] > 0.1)


def test_slow_sampling_stays_outside_the_run(box):
    box.set(**HOPPER, has_gpm=1, gpm_delay_s=0.6)
    result = box.json("measure", "--gpu", 0, "--", *box.load("0.4:350"))
    assert result["time_s"] < 0.9 and "sm_active" in result["counters"]
    assert result["gpu_energy_j"] == pytest.approx(true_joules(result["time_s"], 140, 0.4), rel=0.05)


def test_tuning_keeps_the_counters_of_the_gpu_it_narrows_to(box):
    box.set(has_gpm=1)
    box.run("tune", *OWN_TIME, "--budget", 1, "--", *box.job(gpu=1))
    for run in box.stored():
        (gpu,) = run["gpus"]
        assert run["counters"].items() >= gpu["counters"].items()
        assert run["counters"]["sm_active"] > 0.2 and "user_s" in run["counters"]
