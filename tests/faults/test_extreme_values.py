"""Values at the edge of what a parser can hold."""

import pytest


def log_ending_in(box, zone):
    return box.file("log", f"timestamp,power.draw\n2025-03-20T03:00:00Z,1\n2025-03-20T03:00:00{zone},1\n")


@pytest.mark.parametrize(("zone", "seconds"), [("-00:01", 60), ("-0001", 60), ("-0002", 120)])
def test_a_zone_moves_the_time(box, zone, seconds):
    assert box.json("energy", log_ending_in(box, zone))["gpus"][0]["duration_s"] == seconds


@pytest.mark.parametrize("zone", ["+959059002:00", "+02:999999999", "+02:", "+99", "+0275"])
def test_an_impossible_zone_is_refused(box, zone):
    box.fails(2, "is not a time", "energy", log_ending_in(box, zone))


def test_ranges_of_the_smallest_and_largest_numbers(box):
    study = box.file("study.toml", '[parameters]\nx = "1e-320..4e-320:x2"')
    assert box.run("space", "--list", study).stdout.split() == ["x", "1e-320", "2e-320", "4e-320"]
    box.fails(2, "largest number", "bench", "--param", "x=8.988465675e307..1.7976931348e308:x2", "true {x}")
