from statistics import mean

import pytest
from browser import opened, page_data
from caches import cache
from sandbox import OWN_TIME
from sweeps import CLOCKS, csv_text, point, sweep_rows

MARKUP = "</script><!--<img src=x onerror=alert(1)>@SCRIPTS@"


def report(box, *args):
    box.run("report", *args, "--out", "page.html")
    return page_data(box.dir / "page.html")


def caches(box):
    devices = [{(1, 1): 1, (2, 2): 2}, {(1, 1): 1.25, (2, 2): 1}]
    return [box.file(f"{i}.json", cache(f"GPU {i}", times)) for i, times in enumerate(devices)]


def test_a_full_store_draws_every_section_and_names_stay_text(box):
    header, *rows = sweep_rows(((MARKUP, 0.6), ("mixed", 0.8), ("compute", 1.0)))
    rows = [[*row[:3], row[3] * slower, row[4], mhz] for row in rows for mhz, slower in ((800, 1.3), (1200, 1))]
    box.run("import", box.file("sweep.csv", csv_text([[*header, "mem_mhz"], *rows])), *caches(box))
    box.run("bench", "--no-gpu", "--runs", 2, "--param", "n=1,2", "true {n}", "echo {n}")
    box.run(
        "profile", "--gpu", 0, "--duration", "2s", "--report", "profile.html", "--", *box.load("0.05:120", "0.05:300")
    )
    data = report(box)
    assert data["profiles"] == page_data(box.dir / "profile.html")["profiles"]
    assert MARKUP not in (box.dir / "page.html").read_text()

    seen = opened(box, "page.html")
    assert seen["sections"] == "answer settings clocks predictions workloads savings timings profiles defaults".split()
    assert MARKUP in seen["text"] and seen["images"] == 0
    assert "wattune run --set core_mhz=900,mem_mhz=1200 -- COMMAND" in seen["text"]
    assert "From a recording" in seen["text"] and "not confirmed" in seen["text"]
    assert f"Energy {2 * point(0.6, 900)[1]:.9g} J" in seen["hover"]
    assert seen["descending"][::2] == [str(mhz) for mhz in reversed(CLOCKS)]
    assert seen["charts_at_last"] < seen["charts"]


def test_a_simulation_is_marked(box):
    (result,) = box.json("tune", "--simulate", "stencil", "--report", "page.html")["results"]
    text = opened(box, "page.html")["text"]
    assert "Simulated" in text and f"{result['energy_saving']:.1%}" in text


def test_the_answer_follows_the_goal_and_ignores_failures(box):
    header, *rows = sweep_rows()
    failure = ["Card", "memory", 500, 0.1, 1, "failed"]
    path = box.file("sweep.csv", csv_text([[*header, "status"], *([*row, "ok"] for row in rows), failure]))

    def sweep(*options):
        (only,) = report(box, path, "--workload", "memory", *options)["sweeps"]
        return only

    assert (len(sweep()["rows"]), sweep()["failed_runs"]) == (len(CLOCKS), 1)
    assert sweep()["answer"]["saving"] == pytest.approx(1 - point(0.6, 900)[1] / 300)
    assert sweep("--objective", "time")["answer"]["command"] is None
    assert sweep("--default", "core_mhz=1200")["answer"]["saving"] == pytest.approx(
        1 - point(0.6, 900)[1] / point(0.6, 1200)[1]
    )


def test_a_stored_best_is_the_answer_and_the_warm_up_does_not_count(box):
    (result,) = box.json(
        "tune", "--gpu", 0, "--name", "job", "--budget", 2, *OWN_TIME, "--report", "live.html", "--", *box.job()
    )["results"]
    (live,) = page_data(box.dir / "live.html")["sweeps"]
    (stored,) = report(box)["sweeps"]
    assert (stored["answer"]["setting"], stored["answer"]["saving"]) == (result["best"], result["energy_saving"])
    assert "`tune` stored" in stored["answer"]["basis"] and stored["rows"] == live["rows"]
    at_default = [run["energy_j"] for run in box.stored()[1:] if run["setting"] == result["default"]]
    assert stored["rows"][stored["default"]][2] == pytest.approx(mean(at_default), rel=1e-12)
    assert "not confirmed" in report(box, "--max-slowdown", "50%")["sweeps"][0]["answer"]["basis"]


def test_each_command_reports_what_it_prints(box):
    sweep = box.file("sweep.csv", csv_text(sweep_rows()))

    def both(command, *args, **options):
        return box.json(command, "--report", "page.html", *args, **options), page_data(box.dir / "page.html")

    printed, page = both("tune", "--replay", sweep)
    assert [one["answer"]["setting"] for one in page["sweeps"]] == [one["best"] for one in printed["results"]]
    printed, page = both("savings", sweep)
    assert page["savings"][0]["workloads"] == printed["devices"][0]["workloads"]
    printed, page = both("defaults", *caches(box))
    assert page["defaults"][0]["devices"] == printed["kernels"][0]["devices"]
    printed, page = both(
        "bench", "--no-gpu", "--runs", 2, "--param", "n=1,2", "--scaling", "n", "true {n}", "false", status=1
    )
    assert page["timings"][0]["results"] == printed["results"]
    text = opened(box, "page.html")["text"]
    assert "Scaling efficiency" in text and "2 failed results" in text


def test_bad_destinations_and_nothing_to_show(box):
    sweep = box.file("sweep.csv", csv_text(sweep_rows()))
    box.fails(2, "the store has no timed run", "report", "--out", "page.html")
    box.fails(2, "--workload", "report", sweep, "--workload", "other", "--out", "page.html")
    box.fails(2, "sweep.csv", "report", sweep, "--out", sweep)
    box.fails(2, "absent/page.html", "bench", "--report", "absent/page.html", "touch ran")
    assert not (box.dir / "ran").exists() and not (box.dir / "page.html").exists()


def test_a_page_that_cannot_be_written_does_not_cost_the_result(box):
    (box.dir / "gone").mkdir()
    done = box.run("bench", "--no-gpu", "--runs", 2, "--report", "gone/page.html", "rm -rf gone", status=1)
    assert "rm -rf gone" in done.stdout and "the report was not written" in done.stderr


def test_points_are_labelled_and_a_better_looking_one_is_explained(box):
    means = ((1500, 10, 300), (1200, 10.2, 200), (900, 12, 120))
    rows = [(mhz, seconds + noise, watts) for mhz, seconds, watts in means for noise in (-0.1, 0, 0.1)]
    (sweep,) = report(box, box.file("sweep.csv", csv_text([("core_mhz", "time_s", "power_w"), *rows])))["sweeps"]
    assert [spread[2] for spread in sweep["spreads"]] == pytest.approx([4.303 * 0.1 / 3**0.5] * 3, rel=1e-3)
    seen = opened(box, "page.html")
    assert seen["labels"] == ["1200 MHz", "1500 MHz", "900 MHz"]
    assert "900 MHz: It is 20.0% slower than the default, and the limit is 5.0%." in seen["text"]
