import csv
import json
import os
import pty
import signal
import subprocess

import pytest
from sandbox import OWN_TIME, wait_until

QUICK = ("--warmup", 0, "--no-gpu", *OWN_TIME)


@pytest.fixture
def says(box):
    """A command that logs its arguments and claims to have taken its first, in seconds."""
    return box.script("says", 'echo "$@" >> log; echo "done in $1 seconds" >&2')


def log(box):
    return (box.dir / "log").read_text().splitlines()


def rows(path):
    with path.open() as file:
        return list(csv.reader(file))


def test_commands_alternate_and_are_compared(box, says):
    slow, fast = box.json("bench", *OWN_TIME, "--no-gpu", "--runs", 3, f"{says} 6", f"{says} 2")["results"]
    assert "".join(log(box)) == "62" + "62" + "26" + "62"
    assert (fast["runs"], fast["time_s"]["mean"], fast["speedup"], slow["speedup"]) == (3, 2, 3, 1)
    assert len(box.stored()) == 6


def test_statistics_and_flags(box):
    box.file("times", "90\n10\n11\n12\n11\n40\n11\n")
    step = box.script("step", 'echo "in $(head -n 1 times) seconds"; sed -i 1d times')
    (result,) = box.json("bench", *QUICK, "--runs", 7, step)["results"]
    assert result["flags"] == ["slow_first_run", "outliers"]
    assert result["time_s"] == pytest.approx(
        {"mean": 26.42857, "median": 11, "stddev": 30.0492, "error": 27.7909, "min": 10, "max": 90}, rel=1e-4
    )


def test_runs_go_on_until_the_interval_is_tight(box, says):
    noisy = box.script("noisy", 'echo x >> count; echo "in $((100 + $(wc -l < count) % 2 * 8)) seconds"')
    assert box.json("bench", *QUICK, f"{says} 1")["results"][0]["runs"] == 5
    (result,) = box.json("bench", *QUICK, noisy)["results"]
    assert 15 < result["runs"] < 30
    assert result["time_s"]["error"] <= 0.02 * result["time_s"]["mean"]


def test_failures_are_typed_and_the_grid_goes_on(box):
    body = """case $1 in exit) echo why; exit 3;; crash) kill -SEGV $$;;
        hang) sleep 60 & wait;; ok) echo in 1 seconds;; esac"""
    options = ("--timeout", "0.5s", "--runs", 2, "--prepare", "test {how} != unprepared")
    values = "how=exit,crash,hang,silent,unprepared,ok"
    results = box.json(
        "bench", *QUICK, *options, "-p", values, f"{box.script('job', body)} {{how}}", "absent", status=1
    )["results"]
    assert [r["status"] for r in results[::2]] == ["failed", "crashed", "timeout", "no_time", "failed", "ok"]
    assert "why" in results[0]["detail"]
    assert all(r["time_s"] is None and r["speedup"] is None for r in results if r["status"] != "ok")
    assert "no such command" in results[-1]["detail"]
    assert not box.processes("sleep")


@pytest.mark.parametrize("template", ["{x}", '"{x}"', "'{x}'", '"$(echo "{x}")"'])
def test_values_stay_text_in_a_shell(box, template):
    values = ["$(touch made)", "a'; touch made; '", '"; touch made; "', "`touch made`", "a b"]
    show = box.script("show", 'printf "%s\\n" "$*" >> log')
    box.run("bench", "--shell", "--warmup", 0, "--runs", 1, "-p", "x=" + ",".join(values), f"{show} {template} | cat")
    assert log(box) == values
    assert not (box.dir / "made").exists()


def test_values_ranges_and_variables(box):
    show = box.script("show", 'echo "$# $1 $MODE" >> log')
    axes = ("-p", r"x=a\,b,two words,007,0.1..0.3:0.1,2..9:x2", "--env", "MODE=fast")
    box.run("bench", "--no-gpu", "--warmup", 0, "--runs", 1, *axes, f"{show} '{{x}}'")
    assert log(box) == [f"1 {x} fast" for x in ("a,b", "two words", "007", 0.1, 0.2, 0.3, 2, 4, 8)]


@pytest.mark.parametrize(
    ("cause", "args"),
    [
        ("--shell", ["true | true"]),
        ("never closed", ["echo 'a"]),
        ("must rise", ["-p", "n=5..1", "true"]),
        ("limit", ["-p", "n=1..1e12", "true"]),
        ("twice", ["-p", "n=1", "-p", "n=2", "echo {n}"]),
        ("no parameter", ["--scaling", "n", "true"]),
        ("--env", ["A=1 true"]),
        ("command is missing", []),
    ],
)
def test_bad_usage(box, cause, args):
    box.fails(2, cause, "bench", *args)


def test_outputs_must_agree_on_request(box):
    commands = ("printf 'a\\nin 1 seconds\\n'", "printf 'a\\nin 2 seconds\\n'", "printf 'b\\nin 1 seconds\\n'")
    results = box.json("bench", *QUICK, "--runs", 2, "--check-output", *commands, status=1)["results"]
    assert [r["status"] for r in results] == ["ok", "ok", "wrong_result"]


def test_scaling(box, says):
    amdahl = box.script("amdahl", 'echo "in $((4 + 12 / $1)) seconds"')
    strong = box.json("bench", *QUICK, "--runs", 1, "-p", "t=4,2,1", "--scaling", "t", f"{amdahl} {{t}}")["results"]
    assert [r["efficiency"] for r in strong] == pytest.approx([16 / 28, 16 / 20, 1])
    axes = ("-p", "t=1,2,4", "-p", "size=8,10,16", "--weak-scaling", "t,size")
    weak = box.json("bench", *QUICK, "--runs", 1, *axes, f"{says} {{size}} {{t}}")["results"]
    assert [r["efficiency"] for r in weak] == [1, 0.8, 0.5]


def test_knobs_are_axes_and_are_put_back(box):
    job = " ".join(map(str, box.job(seconds=0.3, core_share=0.6)))
    low, top = box.json("bench", "--gpu", 0, "--warmup", 0, "--runs", 1, *OWN_TIME, "-p", "core_mhz=760,1500", job)[
        "results"
    ]
    assert low["setting"] == {"core_mhz": 750}
    assert low["knob_time_ratio"] == pytest.approx(1.2)
    assert low["gpu_energy_j"]["mean"] < 0.8 * top["gpu_energy_j"]["mean"]
    assert box.untouched()


def test_throttling_is_flagged(box):
    box.set(throttled_to=1200)
    job = " ".join(map(str, box.job()))
    assert box.json("bench", "--warmup", 0, "--runs", 1, job)["results"][0]["flags"] == ["throttled"]
    sweep = ("--gpu", 0, "--found", "none", "--param", "core_mhz=1140,1440")
    results = box.json("bench", "--warmup", 0, "--runs", 1, *sweep, job, status=1)["results"]
    assert [result["status"] for result in results] == ["ok", "failed"]


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGINT])
def test_resume_repeats_nothing(box, death):
    job = box.script("job", "echo $1 >> log; [ $(wc -l < log) = 4 ] && sleep 60; echo in 1 seconds")
    args = (*QUICK, "--runs", 2, "-p", "n=1..3", f"{job} {{n}}")
    process = box.start("bench", *args)
    wait_until(lambda: box.processes("sleep"))
    os.killpg(process.pid, death)
    process.wait()
    assert [r["runs"] for r in box.json("bench", "--resume", *args)["results"]] == [2, 2, 2]
    assert "".join(log(box)) == "1122233"


def test_failures_are_retried_only_on_request(box):
    args = ("--warmup", 0, "--runs", 1, "--no-gpu", "cat wanted")
    box.run("bench", *args, status=1)
    box.file("wanted", "")
    box.run("bench", "--resume", *args, status=1)
    box.run("bench", "--retry-failed", *args)


def test_a_study_file_and_the_exports(box, says):
    study = f"""
        commands = ["{says} {{side}} {{kind}}", "{says} 1 {{kind}}"]
        runs = 9
        warmup = 0
        no-gpu = true
        time_regex = "in ([0-9.]+) seconds"
        [parameters]
        side = "2..4:x2"
        kind = ["=A1|<b>"]
    """
    exports = ("--export-csv=long", "--export-wide-csv=wide", "--export-json=json", "--export-markdown=md")
    box.run("bench", "--study", box.file("study.toml", study), "--runs", 1, *exports)
    assert [row[1:] for row in rows(box.dir / "wide")] == [
        ["kind", "side=2", "side=4"],
        ["'=A1|<b>", "2", "4"],
        ["'=A1|<b>", "1", "1"],
    ]
    header, *cells = rows(box.dir / "long")
    assert [row[header.index("speedup")] for row in cells] == ["1", "2", "1", "4"]
    assert [r["runs"] for r in json.loads((box.dir / "json").read_text())["results"]] == [1] * 4
    assert r"=A1\|\<b\>" in (box.dir / "md").read_text()
    box.fails(2, "rnus: there is no such field", "bench", "--study", box.file("bad.toml", "rnus = 1\n" + study))


def test_a_terminal_gets_a_bar(box):
    ours, theirs = pty.openpty()
    box.env["TERM"] = "xterm"
    box.start("bench", "--no-gpu", "--runs", 3, "sleep 0.15", stderr=theirs, stdout=subprocess.DEVNULL).wait()
    assert b" left" in os.read(ours, 10_000)


def test_peak_memory_is_the_commands_own_or_unknown(box):
    hungry = "dd if=/dev/zero of=/dev/null bs=400M count=1"
    small, large = box.json("bench", "--no-gpu", "--warmup", 0, "--runs", 1, "true", hungry)["results"]
    assert small["peak_memory_bytes"] is None
    assert large["peak_memory_bytes"] == pytest.approx(400 * 2**20, rel=0.05)
