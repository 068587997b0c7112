"""Cards with the quirks of real ones, and no flags to help."""

import json

import pytest
from sandbox import GEFORCE, HOPPER, OWN_TIME, SLOW

UNLOCKED = {
    "boosts below its top": GEFORCE,
    "idles high": SLOW | {"idle_mhz": 1200},
    "idles at its top": {"idle_mhz": 1500},
}
LOCKED = {
    "one clock": SLOW | {"core_floor": 1200, "core_lock": 1200},
    "a range": GEFORCE | {"core_floor": 600, "core_lock": 1200},
    "its top clock": {"core_floor": 1500, "core_lock": 1500},
}
CARDS = UNLOCKED | LOCKED


def tuned(box, *args):
    (result,) = box.json("tune", *OWN_TIME, "--budget", 3, *args)["results"]
    return result


@pytest.mark.parametrize("no_cuda", [0, 1], ids=["our own load", "the job's load"])
@pytest.mark.parametrize("card", CARDS)
def test_a_setting_is_applied_and_the_card_left_as_found(box, card, no_cuda):
    box.set(**CARDS[card], no_cuda=no_cuda)
    found = box.knobs()
    done = box.run("run", "--gpu", 0, "--set", "core_mhz=900", "--", *box.training(60 if no_cuda else 1))
    assert box.gpu()["last_core"] == 900 and box.knobs() == found
    assert ("is locked" in done.stderr) == (card in LOCKED)


@pytest.mark.parametrize("no_cuda", [0, 1], ids=["our own load", "the job's load"])
@pytest.mark.parametrize("card, top_mhz", [("boosts below its top", 1380), ("a range", 1200), ("one clock", 1200)])
def test_tuning_stays_below_what_the_card_reaches(box, card, top_mhz, no_cuda):
    box.set(**CARDS[card], no_cuda=no_cuda)
    found = box.knobs()
    result = tuned(box, "--", *box.job(seconds=0.4))
    assert result["default"] == {"core_mhz": top_mhz} and result["best"]["core_mhz"] < top_mhz
    box.run("run", "--", *box.job(seconds=2))
    assert box.knobs() == found


@pytest.mark.parametrize("card", ["one clock", "a range", "boosts below its top"])
def test_a_slow_card_is_left_as_found_and_runs_at_its_setting(box, card):
    box.set(**CARDS[card] | {"clock_delay_s": 0.48})
    found = box.knobs()
    for mhz in (900, 1080):
        box.run("run", "--gpu", 0, "--set", f"core_mhz={mhz}", "--", *box.training(20))
        assert box.gpu()["last_core"] == mhz and box.knobs() == found


def test_a_lock_is_back_in_force_for_the_next_command_though_the_card_could_not_be_timed(box):
    box.set(**CARDS["one clock"] | {"clock_delay_s": 0.48})
    found = box.knobs()
    run = ("run", "--gpu", 0, "--set", "core_mhz=900")
    box.run(*run, "--found", "core_mhz=1200", "--", "sleep", 1)
    box.run(*run, "--", "true")
    assert box.knobs() == found


@pytest.mark.parametrize("bit, reason", [(0x200, "board_limit"), (0x400, "reliability")])
def test_the_newest_reasons_for_a_lower_clock_are_named(box, bit, reason):
    box.set(throttled_to=1230, throttle_reason=bit)
    assert box.json("measure", "--gpu", 0, "--", *box.job(seconds=0.5))["devices"][0]["throttle_reasons"] == [reason]


def test_what_the_user_says_of_a_lock_is_checked_and_used(box):
    box.set(0, **LOCKED["one clock"], no_cuda=1)
    found = box.knobs()
    run = ("run", "--gpu", 0, "--set")
    box.fails(2, "not locked at 900", *run, "core_mhz=900", "--found", "core_mhz=900", "--", "true")
    box.fails(2, "above the 1200", *run, "core_mhz=1350", "--found", "core_mhz=1200", "--", "true")
    during = box.run(*run, "core_mhz=900", "--found", "core_mhz=1200", "--", box.tool, "show", 0).stdout
    assert json.loads(during)["core_lock"] == 900 and box.knobs() == found


def test_a_false_claim_does_not_lock_the_card(box):
    box.fails(2, "not locked at 1200", "tune", "--gpu", 0, "--found", "core_mhz=1200", "--", *box.job())
    assert box.untouched()


def test_a_clock_above_the_lock_is_refused_before_anything_runs(box):
    box.set(**LOCKED["a range"])
    found = box.knobs()
    box.fails(2, "above the 1200", "run", "--gpu", 0, "--set", "core_mhz=1350", "--", *box.job())
    box.fails(2, "above the 1200", "bench", "--gpu", 0, "-p", "core_mhz=900,1350", " ".join(map(str, box.job())))
    assert box.gpu()["runs"] == 0 and box.knobs() == found


def test_a_memory_clock_that_cannot_be_locked_does_not_bring_in_application_clocks(box):
    box.set(lists_mem_clocks=1, has_app_clocks=1)
    assert set(tuned(box, "--gpu", 0, "--", *box.job())["best"]) == {"core_mhz"}
    assert box.gpu()["app_writes"] == 0
    both = box.run("run", "--gpu", 0, "--set", "core_mhz=900,mem_mhz=4000", "--", box.tool, "show", 0).stdout
    assert (json.loads(both)["core_lock"], json.loads(both)["app_mem"]) == (900, 4000) and box.untouched()


def test_boards_with_different_tables_share_the_clocks_that_both_have(box):
    box.set(1, extra_clocks=2)
    both = f"{box.tool} work 0 0.2 0.6 & {box.tool} work 1 0.2 0.6; wait"
    result = tuned(box, "--", "sh", "-c", both)
    assert result["default"] == {"core_mhz": 1500} and result["best"]["core_mhz"] < 1500 and box.untouched()


def test_a_run_starts_only_once_its_clock_has_arrived(box):
    box.set(clock_delay_s=0.7, idle_mhz=1200)
    box.run("run", "--gpu", 0, "--found", "none", "--set", "core_mhz=900", "--", *box.job())
    assert box.gpu()["last_core"] == 900


@pytest.mark.parametrize("card, asked, reached", [({"ignores_locks": 1}, 900, 1500), (GEFORCE, 1500, 1380)])
def test_no_run_is_stored_under_a_clock_that_was_not_reached(box, card, asked, reached):
    box.set(**card)
    job = box.job(seconds=0.5)
    assert f"ran at {reached}" in box.run("run", "--gpu", 0, "--set", f"core_mhz={asked}", "--", *job).stderr
    box.run("bench", "--gpu", 0, "--runs", 1, "-p", f"core_mhz={asked}", " ".join(map(str, job)), status=1)
    assert [(run["setting"], run["status"]) for run in box.stored()] == [({}, "ok"), ({"core_mhz": asked}, "failed")]


@pytest.mark.parametrize("fault", [{"counter_gain": 0.57}, {"counter_extra_w": 150}])
def test_a_steady_gain_does_not_cost_the_saving(box, fault):
    box.set(**HOPPER | fault)
    result = tuned(box, "--gpu", 0, "--max-slowdown", "10%", "--", *box.job(seconds=0.8))
    true_saving = 1 - (130 + 170 * (result["best"]["core_mhz"] / 1500) ** 2.5) * (1 + result["slowdown"]) / 300
    assert result["energy_saving"] == pytest.approx(true_saving, abs=0.05) and true_saving > 0.2
