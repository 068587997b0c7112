"""Sweeps as their authors' own scripts wrote them."""

import json

import pytest
from caches import cache
from sweeps import csv_text

ROWS = [(1500, 10.0, 300), (1200, 10.2, 200), (900, 15.0, 150)]
SAVING = 1 - 10.2 * 200 / 3000
NAMED = ("--column", "core_mhz=f", "--column", "time_ms=t", "--column", "power_mw=p")


def own(box):
    rows = [(job, mhz, seconds * 1e3, watts * 1e3) for job in "ab" for mhz, seconds, watts in ROWS]
    return box.file("own.csv", csv_text([("app", "f", "t", "p"), *rows]))


def replayed(box, rows, *options):
    return box.json("tune", "--replay", box.file("sweep.csv", csv_text(rows)), *options)["results"]


@pytest.mark.parametrize(
    "header",
    [
        ("sm_mhz", "time_s", "power_w"),
        ("GPU Clock (MHz)", "Runtime (s)", "GPU Power (W)"),
        ("freq_mhz", "Time [s]", "avg_power_w"),
    ],
)
def test_ordinary_headers_need_no_option(box, header):
    (result,) = replayed(box, [header, *ROWS])
    assert result["best"] == {"core_mhz": 1200} and result["energy_saving"] == pytest.approx(SAVING)


def test_named_columns_carry_their_units(box):
    results = box.json("tune", "--replay", own(box), *NAMED, "--column", "workload=app")["results"]
    assert [result["energy_saving"] for result in results] == pytest.approx([SAVING] * 2)
    box.run("import", own(box), *NAMED, "--column", "workload=app")
    assert (box.stored()[0]["time_s"], box.stored()[0]["power_w"]) == (10, 300)


@pytest.mark.parametrize("command", [("savings",), ("fit", "--out", "m"), ("report", "--out", "p.html"), ("import",)])
def test_every_reader_of_sweeps_takes_the_option(box, command):
    assert "app, f, t, p" in box.fails(2, "--column time_s=", *command, own(box))
    box.run(*command, own(box), *NAMED, "--column", "workload=app")


def test_a_wrong_choice_is_explained(box):
    box.fails(2, "is not FIELD=HEADER", "import", own(box), "--column", "time=t")
    box.fails(2, "no header 'watts'", "import", own(box), *NAMED[:4], "--column", "power_w=watts")


@pytest.mark.parametrize("column, values", [("batch_size", (8, 64)), ("host", ("a", "b")), ("variant", ("x", "y"))])
def test_rows_that_a_column_tells_apart_are_not_averaged(box, column, values):
    compute_bound = [(mhz, 15000 / mhz, watts) for mhz, _, watts in ROWS]
    rows = [(value, *row) for value, job in zip(values, (ROWS, compute_bound), strict=True) for row in job]
    results = replayed(box, [(column, "core_mhz", "time_s", "power_w"), *rows])
    assert [result["best"]["core_mhz"] for result in results] == [1200, 1500]


def test_numbered_repeats_are_averaged(box):
    rows = [(run, mhz, seconds + run / 100, watts) for run in (-1, 1) for mhz, seconds, watts in ROWS]
    (result,) = replayed(box, [("run", "core_mhz", "time_s", "power_w"), *rows])
    assert result["energy_saving"] == pytest.approx(SAVING)


@pytest.mark.parametrize("asked", ["clock_target_mhz", "Requested Clock", "locked_mhz", "set_sm_freq", "freq"])
def test_the_clock_that_was_asked_for_is_the_setting(box, asked):
    rows = [(mhz - 1 + luck / 3, mhz, seconds, watts - luck) for mhz, seconds, watts in ROWS for luck in (-2, 0, 2)]
    (result,) = replayed(box, [("avg_clock_mhz", asked, "time_s", "power_w"), *rows])
    assert result["best"] == {"core_mhz": 1200} and result["energy_saving"] == pytest.approx(SAVING)


def test_a_reached_clock_stands_in_for_the_setting_only_with_a_warning(box):
    sweep = box.file("sweep.csv", csv_text([("avg_clock_mhz", "time_s", "power_w"), *ROWS]))
    assert "--column core_mhz=" in box.run("tune", "--replay", sweep).stderr


def test_values_that_cannot_be_true_are_not_used(box):
    header = "core_mhz,time_s,power_w\n"
    box.fails(2, "power_mw", "import", box.file("a.csv", header + "1500,10,200000\n"))
    cut = box.run("import", box.file("b.csv", header + "1500,10.00,300.25\n1200,10.20,210.25\n900,15.00,1"))
    assert "middle of a number" in cut.stderr and len(box.stored()) == 2


def test_a_time_written_as_a_string_is_a_time(box):
    clblast = {"kernel_family": "f", "device": "B", "results": [{"kernel": "k", "time": "2.5", "parameters": {"W": 1}}]}
    box.run("import", box.file("a.json", cache("A", {(1, 1): "1.5"})), box.file("b.json", json.dumps(clblast)))
    assert [run["time_s"] for run in box.stored()] == [0.0015, 0.0025]


def test_savings_says_that_parameters_are_the_cause(box):
    path = box.file("a.json", cache("A", {(1, 1): 1, (2, 2): 2}))
    box.fails(2, "varies a program's parameters", "savings", path)


def test_a_profile_without_kernels_says_so(box):
    path = box.file("ncu.csv", "==PROF== Connected to process 7\n==WARNING== No kernels were profiled.\n")
    box.fails(2, "profiled no kernel", "import", path)
