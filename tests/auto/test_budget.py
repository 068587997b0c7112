"""`auto --max-power`, through the real binary. How well it shares the watts out is tested in simulated time."""

import json
import re
import signal

import pytest
from amd_tree import MI300X, RADEON, plug_in_amd
from report.browser import opened
from sandbox import wait_until
from watching import (
    ENDLESS,
    PATIENCE_S,
    fetch,
    is_lowered,
    result_of,
    start_auto,
    start_job,
    start_service,
    wait_for_message,
    wait_for_tuning,
)


def limits_w(box):
    return [gpu["limit_mw"] / 1000 for gpu in box.knobs()]


def wait_for_limits(box, condition):
    wait_until(lambda: condition(*limits_w(box)), PATIENCE_S)


def test_an_idle_gpu_lends_its_share_and_gets_it_back(box):
    service, port = start_service(box, "--max-power", "0.35kW")
    wait_for_limits(box, lambda one, other: one + other <= 350)
    start_job(box, box.training(ENDLESS))
    wait_for_limits(box, lambda one, other: (one, other) == (250, 100))
    start_job(box, ["env", "WATTUNE_TUNE=off", *box.training(ENDLESS, gpu=1)])
    wait_for_limits(box, lambda one, other: abs(one - other) < 30)
    wait_for_message(box, "of a budget of 350 W")
    page = fetch(f"http://127.0.0.1:{port}/metrics")
    assert sum(map(float, re.findall(r"^wattune_gpu_power_share_watts.* (\S+)$", page, re.MULTILINE))) <= 350
    result = result_of(service)
    assert box.untouched() and result["budget_unkept_s"] == 0
    assert all(job["power_budget_w"] == 350 and job["budget_slowdown"] > 0 for job in result["jobs"])
    box.run("report", "--out", "page.html")
    assert "through the budget" in opened(box, "page.html")["text"]


def test_no_limit_is_raised_and_a_job_is_tuned_as_usual_while_the_budget_does_not_bind(box):
    process = start_auto(box, "--max-power", 5000, "--", *box.training(ENDLESS))
    wait_for_tuning(box)
    assert limits_w(box) == [320, 320]
    assert result_of(process)["budget_slowdown"] == 0 and box.untouched()


@pytest.mark.parametrize("cards", [(), (RADEON, RADEON), (MI300X, MI300X)], ids=["NVIDIA", "Radeon", "MI300X"])
def test_a_command_starts_within_the_budget_and_the_limits_come_back(box, cards):
    if cards:
        plug_in_amd(box, *cards)
    found = box.knobs()
    done = box.run("auto", "--max-power", "300W", "--", "sh", "-c", f"{box.tool} show 0; {box.tool} show 1")
    assert 290 < sum(json.loads(line)["limit_mw"] for line in done.stdout.splitlines()) / 1000 <= 300
    assert box.knobs() == found


def test_while_wattune_is_stopped_the_clocks_are_released_and_the_limits_stay(box):
    service, _ = start_service(box, "--max-power", "420W")
    start_job(box, box.training(ENDLESS))
    wait_for_tuning(box)
    service.send_signal(signal.SIGSTOP)
    wait_until(lambda: not is_lowered(box), PATIENCE_S)
    assert sum(limits_w(box)) <= 420
    service.kill()
    wait_until(box.untouched, PATIENCE_S)


def test_a_job_whose_share_hides_any_clock_lock_is_tuned_by_its_power_limit(box):
    service, _ = start_service(box, "--max-power", "380W")
    start_job(box, box.training(ENDLESS, prints="step "))
    wait_for_message(box, "its power limit is tuned")
    assert result_of(service)["why_untuned"] is None and box.untouched()


def test_the_limits_return_after_someone_raises_one_and_after_the_guardian_dies(box):
    service, _ = start_service(box, "--max-power", "400W")
    wait_for_limits(box, lambda one, other: one + other <= 400)
    box.set(0, limit_mw=320_000)
    wait_for_limits(box, lambda one, other: one + other <= 400)
    (first,) = box.processes("wattune-guardian")
    box.signal_all(signal.SIGKILL, "wattune-guardian")
    wait_until(lambda: box.processes("wattune-guardian") not in ([], [first]), PATIENCE_S)
    wait_for_limits(box, lambda one, other: one + other <= 400)
    result_of(service)
    assert box.untouched()


def test_the_budget_follows_its_file_and_a_bad_value_keeps_the_last(box):
    box.file("budget", "\ufeff# tonight\r\n 400 W\r\n\r\n")
    service, _ = start_service(box, "--max-power-file", "budget")
    wait_for_limits(box, lambda one, other: 390 < one + other <= 400)
    for text in ("lots", "0", "300W\n200W"):
        box.file("budget", text)
        wait_for_message(box, "one power" if "\n" in text else f"'{text}'")
        assert 390 < sum(limits_w(box)) <= 400
    box.file("budget", "0.25kW")
    wait_for_limits(box, lambda one, other: one + other <= 250)
    start_job(box, box.training(ENDLESS))
    box.file("budget", "20")
    wait_for_message(box, "NOT being kept")
    assert result_of(service)["budget_unkept_s"] >= 0 and box.untouched()


def test_below_the_lowest_limits_the_clocks_keep_the_budget(box):
    process = start_auto(box, "--gpu", 0, "--max-power", "90W", "--", *box.training(ENDLESS))
    wait_for_message(box, "no longer enforce")
    wait_for_tuning(box)
    assert limits_w(box) == [100, 320]
    result_of(process)
    assert box.untouched()


@pytest.mark.parametrize(
    "card, budget, status, cause",
    [
        ({}, "20W", 3, "sure to work is 200 W"),
        ({"has_locks": 0}, "150W", 3, "would work is 200 W"),
        ({"has_limit": 0}, "500W", 3, "no power limit"),
        ({"denied": 1}, "500W", 3, "permission"),
        ({"other_process": 1}, "500W", 3, "--force"),
        ({}, "-5W", 2, "power"),
    ],
)
def test_a_budget_that_cannot_be_kept_is_refused_and_the_command_does_not_run(box, card, budget, status, cause):
    box.set(**card)
    box.fails(status, cause, "auto", f"--max-power={budget}", "--", "touch", "ran")
    assert box.untouched() and not (box.dir / "ran").exists()
