"""`auto` on jobs, through the real binary. How much it saves is tested in simulated time."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
import termios

import pytest
from report.browser import opened
from sandbox import GEFORCE, PASCAL, wait_until
from watching import (
    ENDLESS,
    PATIENCE_S,
    is_lowered,
    reasons_of,
    result_of,
    start_auto,
    start_job,
    wait_for_message,
    wait_for_tuning,
    wait_for_witness,
    windows_of,
)


def line(words):
    return " ".join(f"'{word}'" for word in words)


def test_a_job_that_starts_slowly_is_tuned_on_its_own_gpu_and_the_result_is_kept(box):
    job = f"echo 'Loading 3/3 at step 0'; sleep 1; exec {line(box.training(ENDLESS, gpu=1, prints='step '))}"
    process = start_auto(box, "--price", 0.25, "--name", "<b>mine</b>", "--report", "auto.html", "--", "sh", "-c", job)
    wait_for_witness(box, "step N")
    result = result_of(process)
    assert box.untouched() and box.gpu(0)["core_lock"] == 0
    assert (result["progress"], result["progress_detail"], result["exit_status"]) == ("printed", "step N", 143)
    assert result["device"] == "Stand-in GPU" and 50 < result["gpu_energy_j"] / result["time_s"] < 300

    box.run("export", "--out", "all.json")
    box.env["WATTUNE_DB"] = str(box.dir / "other.db")
    box.run("import", "all.json")
    weeks = box.json("report", "--out", "all.html")["weeks"]
    assert sum(week["gpu_energy_j"] for week in weeks) == pytest.approx(result["gpu_energy_j"])
    seen = opened(box, "all.html")
    assert seen["sections"] == ["auto"] and seen["charts"] == 3 and "<b>mine</b>" in seen["text"]


def test_savings_are_shared_out_among_the_weeks_and_months_that_a_run_spans(box):
    record = box.json("auto", "--simulate", "gemm", "--price", 2) | {"timeline": [], "saved_energy_j": 3.6e6}
    days = {"started_at": "2026-12-30T00:00:00Z", "time_s": 10 * 86400, "origin": "measured"}
    documents = [{"kind": "auto", "key": key, "record": one} for key, one in (("a", record | days), ("b", record))]
    box.run("import", box.file("a.json", json.dumps({"wattune_export": 1, "documents": documents, "measurements": []})))
    report = box.json("report", "--out", "page.html")
    saved = {
        part: [(row["from"], round(row["saved_money"], 6)) for row in report[part]] for part in ("weeks", "months")
    }
    assert saved == {
        "weeks": [("2027-01-04", 1), ("2026-12-28", 1)],
        "months": [("2027-01-01", 1.6), ("2026-12-01", 0.4)],
    }


@pytest.mark.parametrize(
    "card", [GEFORCE, PASCAL, {"hides_worker": 1}, {"core_lock": 1200, "core_floor": 600}], ids=str
)
def test_a_silent_job_is_tuned_on_a_card_with_quirks(box, card):
    box.set(**card)
    found = box.knobs()
    process = start_auto(box, "--", *box.training(ENDLESS))
    wait_until(lambda: 0 < box.gpu()["last_core"] < card.get("core_lock", card.get("boost_mhz", 1500)), PATIENCE_S)
    wait_for_witness(box, "memory utilisation")
    assert result_of(process)["progress"] == "activity" and box.knobs() == found


@pytest.mark.parametrize("options", [(), ("--progress-file", "job.log", "--progress-regex", "done=([0-9]+)")])
def test_a_running_job_is_followed_to_its_gpu_and_its_log(box, options):
    with open(box.dir / "job.log", "w") as log:
        job = start_job(
            box,
            ["sh", "-c", line(box.training(ENDLESS, gpu=1, prints="done=" if options else "step ")) + "; :"],
            stdout=log,
        )
    other = start_job(box, box.training(ENDLESS))
    box.env["CUDA_VISIBLE_DEVICES"] = "0"
    process = start_auto(box, "--pid", job.pid, *options)
    wait_for_witness(box, "N" if options else "step N")
    job.kill()
    assert result_of(process, stop=False)["progress"] == "printed" and process.returncode == 0
    assert box.untouched() and box.gpu(0)["writes"] == 0 and other.poll() is None


def test_an_operators_gpus_are_served_job_after_job(box):
    process = start_auto(box, "--gpu", "0,1")
    long_job = start_job(box, box.training(ENDLESS, gpu=1))
    for _ in range(2):
        job = start_job(box, box.training(ENDLESS))
        wait_for_tuning(box)
        job.kill()
        job.wait()
        wait_until(lambda: not is_lowered(box), PATIENCE_S)
    wait_for_tuning(box, 1)
    jobs = result_of(process)["jobs"]
    assert sorted(job["workload"].split()[2] for job in jobs) == ["0", "0", "1"]
    assert process.returncode == 0 and box.untouched() and long_job.poll() is None


def test_a_shared_gpu_stays_at_its_default_until_it_is_free_again(box):
    process = start_auto(box, "--gpu", 0, "--", *box.training(ENDLESS))
    wait_for_tuning(box)
    box.set(0, other_process=os.getpid())
    wait_for_message(box, "is also computing")
    assert box.untouched()
    box.set(0, other_process=0)
    wait_for_tuning(box)
    assert result_of(process)["why_untuned"] is None


def test_a_job_on_several_machines_gets_only_the_step_that_needs_no_evidence(box):
    box.env["WORLD_SIZE"] = "16"
    process = start_auto(box, "--", *box.training(ENDLESS, prints="step "))
    wait_until(lambda: box.gpu()["last_core"] == 1440, PATIENCE_S)
    assert result_of(process)["progress"] == "none"


def test_the_first_status_names_the_evidence_and_the_trace_shows_each_window(box):
    process = start_auto(box, "--", *box.training(ENDLESS, prints="step "))
    wait_for_message(box, "GPU 0 is judged by")
    result, windows = result_of(process), windows_of(box)
    assert {"baseline", "challenge", "hold"} <= set(reasons_of(box))
    assert 0 < windows[-1]["charged"]["lost_s"]["high"] < windows[-1]["t_s"] <= result["time_s"]


def test_an_idle_context_on_anothers_gpu_neither_blocks_tuning_nor_adds_its_energy(box):
    other = start_job(box, box.training(ENDLESS))
    job = start_job(box, box.training(ENDLESS, gpu=1))
    box.set(0, other_process=job.pid)
    process = start_auto(box, "--pid", job.pid)
    wait_for_tuning(box, 1)
    result = result_of(process)
    assert (result["device"], result["why_untuned"], box.gpu(0)["writes"]) == ("Stand-in GPU", None, 0)
    other.kill()


def test_an_idle_gpu_is_lowered_until_its_next_work(box):
    job = f"{line(box.training(100))}; while [ ! -e go ]; do sleep 0.05; done; exec {line(box.training(ENDLESS))}"
    process = start_auto(box, "--max-slowdown", "20%", "--", "sh", "-c", job)
    wait_until(lambda: reasons_of(box)[-3:] == ["idle"] * 3, PATIENCE_S)
    wait_for_tuning(box)
    box.file("go", "")
    wait_until(lambda: reasons_of(box)[-1] != "idle", PATIENCE_S)
    assert result_of(process)["idle_saved_energy_j"] >= 0 and box.untouched()


def test_what_a_run_has_learned_is_kept_for_the_next(box):
    job = ("--max-slowdown", "20%", "--", *box.training(ENDLESS, prints="step "))
    for _ in range(2):
        process = start_auto(box, *job)
        wait_for_witness(box, "step N")
        result_of(process)
    documents = json.loads(box.run("export", "--format", "json").stdout)["documents"]
    (lessons,) = (one["record"] for one in documents if one["kind"] == "lessons")
    assert lessons[0]["rate"] == pytest.approx(20, rel=0.3)


def test_no_trial_goes_on_while_wattune_is_stopped(box):
    job = start_job(box, box.training(ENDLESS))
    process = start_auto(box, "--pid", job.pid)
    wait_for_tuning(box)
    process.send_signal(signal.SIGSTOP)
    wait_until(box.untouched, PATIENCE_S)
    process.send_signal(signal.SIGCONT)
    wait_for_tuning(box)


@pytest.mark.parametrize("trouble", ["denied", "read-only"])
def test_without_permission_the_job_is_measured_and_gets_an_estimate(box, trouble):
    box.set(denied=1) if trouble == "denied" else box.env.update(WATTUNE_READ_ONLY="1")
    job = ("--", "sh", "-c", line(box.training(50)) + "; exit 7")
    done = box.run("auto", "--json", *job, status=7)
    result = json.loads(done.stdout)
    assert 0.05 < result["estimated_saving"]["low"] < result["estimated_saving"]["high"] < 0.4
    assert result["energy_saving"] == result["slowdown"] == 0 and box.gpu()["writes"] == 0
    assert "done in" in done.stderr
    assert ("permission" if trouble == "denied" else "WATTUNE_READ_ONLY") in done.stderr
    box.run("auto", "--strict", *job, status=3)


def test_the_job_runs_with_no_gpu_no_store_and_a_port_that_is_taken(box):
    box.no_gpu()
    box.file("results.db", "not a database " * 1000)
    done = box.run("auto", "--listen", "203.0.113.1:9", "--", "sh", "-c", "cat; exit 7", status=7, input="in")
    assert done.stdout == "in" and "Not tuned" in done.stderr


PROBE = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
print(os.isatty(0), os.isatty(1), os.isatty(2), tuple(os.get_terminal_size()), os.environ.get("PYTHONUNBUFFERED"))
print("\\x1b[31merror", file=sys.stderr)
print("got", input())
signal.sigwait([signal.SIGWINCH])
print("resized", tuple(os.get_terminal_size()))
"""


def test_the_job_keeps_its_terminal_with_its_size_colours_order_and_input(box):
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "rows", "30", "cols", "111", "-echo"], stdin=theirs, check=True)
    box.env.pop("PYTHONUNBUFFERED", None)
    modes, seen = termios.tcgetattr(theirs), b""
    process = box.start("auto", "--", sys.executable, "-c", PROBE, stdin=theirs, stdout=theirs, stderr=theirs)

    def read_until(text):
        nonlocal seen
        while text not in seen:
            assert select.select([ours], [], [], PATIENCE_S)[0], seen
            seen += os.read(ours, 4096)

    read_until(b"error")
    subprocess.run(["stty", "cols", "77"], stdin=theirs, check=True)
    os.write(ours, b"typed\n")
    read_until(b"GPU energy")
    assert seen.startswith(b"True True True (111, 30) None\r\n\x1b[31merror\r\ngot typed\r\nresized (77, 30)\r\n")
    assert process.wait(PATIENCE_S) == 0 and termios.tcgetattr(theirs) == modes


def test_the_job_and_its_output_outlive_a_killed_wattune(box):
    job = f"{line(box.training(ENDLESS))} >/dev/null & while [ ! -e go ]; do sleep 0.05; done; kill $!; echo after"
    process = box.start("auto", "--", "sh", "-c", job, stdout=subprocess.PIPE)
    wait_for_tuning(box)
    process.kill()
    wait_until(box.untouched)
    box.file("go", "")
    assert process.communicate()[0] == b"after\n"


def test_a_flood_of_output_passes_whole(box):
    flood = "import sys; sys.stdout.write('step 1 ' * 3_000_000 + '\\n' + 'step 2\\n' * 1_000_000)"
    assert len(box.run("auto", "--", sys.executable, "-c", flood).stdout) == 28_000_001


@pytest.mark.parametrize(
    "args, cause",
    [
        ((), "say what to tune"),
        (("--pid", 2**22 + 1), "no process"),
        (("--pid", 1, "--", "true"), "only one of"),
        (("--pid", 1, "--progress-file", "none.log"), "no regular file"),
        (("--gpu", 0, "--metrics", "https://localhost/metrics"), "no TLS"),
        (("--gpu", 0, "--max-latency", "token:p90=75"), "needs a unit"),
        (("--gpu", 0, "--max-latency", "tokens:p90=5ms"), "first-token"),
        (("--gpu", 0, "--max-latency", "token:p100=5ms"), "percentile"),
        (("--gpu", 0, "--listen", "localhost"), "not a port"),
        (("--gpu", 0, "--price", "cheap"), "plain number"),
    ],
)
def test_bad_usage_is_refused(box, args, cause):
    box.fails(2, cause, "auto", *args)


def test_a_gpu_that_waits_for_another_gets_a_lower_clock_than_that_one(box):
    # The stand-in's waiting GPU draws less and moves less. A wide limit saves waiting for credit.
    waiting = line(box.load("600:150", gpu=1))
    box.set(1, memory_share=0.1)
    job = f"{waiting} & exec {line(box.training(ENDLESS, core_share=1, prints='step '))}"
    process = start_auto(box, "--max-slowdown", "20%", "--", "sh", "-c", job)
    wait_until(lambda: 0 < box.gpu(1)["core_lock"] < (box.gpu(0)["core_lock"] or 1500) - 60, PATIENCE_S)
    assert result_of(process)["device"] == "2 x Stand-in GPU" and box.untouched()
