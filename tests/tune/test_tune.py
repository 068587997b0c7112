import os
import signal

import pytest
from sandbox import GEFORCE, OWN_TIME, PASCAL, wait_until

TUNE = ("tune", "--gpu", 0, *OWN_TIME)


def tuned(box, *args):
    (result,) = box.json(*args)["results"]
    return result


def counting_job(box, body):
    """A job whose script knows the number of its run as $n."""
    return box.script("job", f"echo >> count; n=$(wc -l < count)\nwork='{box.tool} work 0'\n{body}")


def test_a_job_is_tuned_stored_applied_and_forgotten(box):
    done = box.run(*TUNE, "--max-slowdown", "10%", "--", *box.job())
    assert "will run about" in done.stderr and "wattune run --gpu 0 --" in done.stdout and "±" in done.stdout
    assert box.untouched() and box.gpu(1)["writes"] == 0
    assert len(box.stored()) == box.gpu()["runs"]

    # The cores need 60% of the time, so nothing is lost down to 900 MHz, and 10% at 820.
    (best,) = box.json("list")["bests"]
    assert 820 <= best["setting"]["core_mhz"] <= 1020 and best["energy_saving"] > 0.3
    assert "10% slowdown" in box.run("run", "--gpu", 0, "--", *box.job()).stderr
    assert box.gpu()["last_core"] == best["setting"]["core_mhz"] and box.untouched()

    strict = ("run", "--strict")
    box.fails(2, "wattune tune --gpu 0 --", *strict, "--gpu", 0, "--", *box.job(seconds=0.1))
    box.fails(2, "wattune tune", *strict, "--gpu", 0, "--", *box.job(), cwd="/")
    box.fails(2, "only on Stand-in GPU", *strict, "--", *box.job())
    box.run("forget", "--", *box.job())
    box.fails(2, "wattune tune", *strict, "--gpu", 0, "--", *box.job())


def test_only_the_busy_gpu_is_tuned_and_a_name_carries_over(box):
    result = tuned(box, "tune", *OWN_TIME, "--name", "training", "--budget", 3, "--", *box.job(gpu=1))
    assert result["device"] == "Stand-in GPU" and result["best"]["core_mhz"] < 1500
    assert box.gpu(0)["writes"] <= 1 and len(result["tried"]) <= 3
    box.run("run", "--name", "training", "--", *box.job(gpu=0), cwd="/")
    box.run("run", "--name", "training", "--", *box.job(gpu=1), cwd="/")
    assert [box.gpu(i)["last_core"] for i in (0, 1)] == [1500, result["best"]["core_mhz"]]


def test_two_busy_gpus_get_the_same_setting(box):
    both = f"{box.tool} work 0 0.2 0.6 & {box.tool} work 1 0.2 0.6; wait"
    result = tuned(box, "tune", *OWN_TIME, "--budget", 3, "--", "sh", "-c", both)
    assert result["device"] == "2 x Stand-in GPU" and box.untouched()
    box.run("run", "--", "sh", "-c", both)
    assert box.gpu(0)["last_core"] == box.gpu(1)["last_core"] == result["best"]["core_mhz"] < 1500


def test_the_default_is_kept_when_nothing_is_better(box):
    done = box.run(*TUNE, "--max-slowdown", "1%", "--budget", 3, "--", *box.job(core_share=1))
    assert "Keep it" in done.stdout
    writes = box.gpu()["writes"]
    assert "the default setting" in box.run("run", "--gpu", 0, "--", *box.job(core_share=1)).stderr
    assert box.gpu()["writes"] == writes


@pytest.mark.parametrize(
    "card, options, knobs",
    [
        ({"has_mem_locks": 1}, (), {"core_mhz", "mem_mhz"}),
        (GEFORCE, (), {"core_mhz"}),
        (GEFORCE, ("--knobs", "core_mhz,mem_mhz"), {"core_mhz", "mem_mhz"}),
        ({"has_locks": 0}, (), {"power_limit_w"}),
        ({}, ("--knobs", "core_mhz,power_limit_w"), {"core_mhz", "power_limit_w"}),
        (PASCAL, (), {"core_mhz"}),
    ],
)
def test_the_knobs_follow_the_card(box, card, options, knobs):
    box.set(**card)
    result = tuned(box, *TUNE, *options, "--", *box.job(seconds=0.3))
    assert set(result["best"]) == knobs and result["energy_saving"] > 0.1 and box.untouched()
    assert all(setting.get("power_limit_w", 0) <= 320 for setting in result["tried"])
    # The stand-in's lowest memory clock is an idle state.
    assert all(setting.get("mem_mhz") != 800 for setting in result["tried"])


def test_the_search_starts_from_the_clock_really_reached(box):
    box.set(throttled_to=1260, has_app_clocks=1, core_lock=1410, core_floor=600)
    found = box.knobs()
    result = tuned(box, *TUNE, "--budget", 3, "--", *box.job())
    assert box.knobs() == found
    assert result["default"] == {"core_mhz": 1260} == max(result["tried"], key=lambda s: s["core_mhz"])


def test_an_idle_gpu_is_refused(box):
    box.fails(1, "did not keep GPU 0", *TUNE, "--", *box.job(gpu=1))
    assert box.untouched()


def test_start_up_neither_hides_a_slowdown_nor_drowns_a_saving(box):
    job = counting_job(box, "sleep 1.$((n % 3)); $work 1 0.9")
    result = tuned(box, "tune", "--gpu", 0, "--max-slowdown", "10%", "--budget", 3, "--", job)
    # The cores need 90% of the time, so the work is 10% slower at 1227 MHz. The whole run would be only at 1120.
    assert 1227 <= result["best"]["core_mhz"] < 1500
    assert result["energy_saving"] > result["whole_run_energy_saving"] > 0


def test_a_job_of_fixed_length_gets_no_promise_and_replaces_no_result(box):
    first = tuned(box, *TUNE, "--name", "job", "--budget", 3, "--", *box.job())
    fixed = counting_job(box, f"{box.tool} serve 0 0.3; echo in 0.3 seconds")
    done = box.run(*TUNE, "--name", "job", "--", fixed)
    assert "says nothing about its work" in done.stdout and "earlier tuning stays" in done.stdout
    assert [best["setting"] for best in box.json("list")["bests"]] == [first["best"]]


def test_a_trial_leaves_no_child_behind(box):
    box.run(*TUNE, "--budget", 1, "--", counting_job(box, "(setsid sleep 60 >/dev/null 2>&1 &); $work 0.2 0.6"))
    assert box.processes("sleep") == []


def test_a_suspended_run_is_repeated(box):
    job = counting_job(box, "[ $n = 3 ] && { (sleep 0.6; kill -CONT $$) & kill -STOP $$; }; $work 0.2 0.6")
    assert "suspended, so it is repeated" in box.run(*TUNE, "--budget", 1, "--", job).stderr


def test_a_job_that_resumes_from_a_checkpoint_is_noticed(box):
    job = counting_job(box, "if [ $n -le 5 ]; then $work 0.3 0.6; else $work 0.1 0.6; fi")
    box.fails(1, "--prepare", *TUNE, "--", job)
    assert box.untouched() and box.json("list")["bests"] == []
    result = tuned(box, *TUNE, "--budget", 3, "--prepare", "rm count", "--", job)
    assert result["energy_saving"] > 0.1


def test_every_run_reads_the_same_input(box):
    job = counting_job(box, "cat >> seen; $work 0.2 0.6")
    with open(box.file("input", "x")) as stdin:
        box.run(*TUNE, "--budget", 1, "--", job, stdin=stdin)
    assert (box.dir / "seen").read_text() == "x" * int(box.gpu()["runs"])


@pytest.mark.parametrize(
    "fault, status, cause, stored",
    [
        ("echo out of memory; exit 4", 1, "out of memory", "failed"),
        ("sleep 60", 1, "timed out", "timeout"),
        ("exit 0", 1, "printed no time", "no_time"),
        ("{tool} set 0 lost=1; sleep 60", 3, "lost", "device_lost"),
    ],
)
def test_a_fault_in_mid_tuning_gives_its_cause(box, fault, status, cause, stored):
    job = counting_job(box, f"if [ $n -ge 6 ]; then {fault.format(tool=box.tool)}; fi; $work 0.2 0.6")
    box.fails(status, cause, *TUNE, "-q", "--timeout", "1.5s", "--", job)
    assert box.stored()[-1]["status"] == stored and box.stored()[0]["status"] == "ok"
    wait_until(lambda: not box.processes())
    if stored == "device_lost":
        box.set(lost=0)
        box.run("restore")
    assert box.untouched()


def test_a_dead_guardian_stops_the_tuning(box):
    process = box.start(*TUNE, "--", counting_job(box, "grep -qs core_lock state/*.journal && sleep 60; $work 0.2 0.6"))
    wait_until(lambda: box.processes("sleep"), 30)
    box.signal_all(signal.SIGKILL, "wattune-guardian")
    assert process.wait() == 1 and box.untouched() and box.stored()[-1]["status"] == "interrupted"


def test_a_run_far_past_the_limit_is_cut_short(box):
    job = counting_job(box, "grep -qs core_lock state/*.journal && sleep 60; $work 0.2 0.6")
    result = tuned(box, *TUNE, "--cut-short", "--budget", 3, "--", job)
    assert result["best"] == result["default"]
    assert [m["status"] for m in box.stored()].count("cut_short") == len(result["tried"]) - 1 > 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_tuning_resumes_without_repeating_its_search(box, number):
    args = (*TUNE, "--resume", "--", *box.job())
    process = box.start(*args)
    wait_until(lambda: len({str(m["setting"]) for m in box.stored() if m["status"] == "ok"}) >= 3, 30)
    os.killpg(process.pid, number)
    assert process.wait() == -number
    wait_until(lambda: box.untouched() and not box.processes())
    before, runs_before = len(box.stored()), box.gpu()["runs"]
    result = tuned(box, *args)
    assert result["finished"] and result["energy_saving"] > 0.25
    assert result["runs"] == before + box.gpu()["runs"] - runs_before


def test_max_time_pauses_the_tuning(box):
    assert not tuned(box, *TUNE, "--max-time", "1.5s", "--", *box.job())["finished"]
    assert box.json("list")["bests"] == [] and box.gpu()["runs"] <= 7
    assert tuned(box, *TUNE, "--resume", "--", *box.job())["finished"]
    box.fails(1, "--max-time", *TUNE, "--max-time", "100ms", "--", *box.job(seconds=30))


def test_the_simulation_is_marked_and_touches_nothing(box):
    assert "simulated" in box.run("tune", "--simulate", "stencil").stdout
    assert tuned(box, "tune", "--simulate", "stencil")["energy_saving"] > 0.1
    assert box.gpu()["writes"] == 0 and not (box.dir / "results.db").exists()
