import json
import subprocess
import sys
import textwrap

import pytest
from auto.watching import result_of, start_auto, wait_for_witness
from sandbox import BUILD, HOPPER, true_joules, wait_until
from sanitizers import skip_if_sanitized

pytestmark = skip_if_sanitized("Python cannot load the module")

PRELUDE = """
import json, logging, os, subprocess, sys, time, types, wattune
logging.basicConfig(level=logging.INFO)
def draw(*phases, gpu=0): subprocess.run([sys.argv[1], "draw", str(gpu), *phases])
def work(share=0.6): return subprocess.run([sys.argv[1], "work", "0", "0.05", str(share)], capture_output=True).stdout
last_step = [time.monotonic()]
def steady_step(tuner, slowdown=1, pause=0):
    # Work in proportion to the time taken keeps the host's own delays out of the pace.
    time.sleep(pause)
    before, last_step[0] = last_step[0], time.monotonic()
    tuner.step(work=(last_step[0] - before - pause) / slowdown)
def lock(): return json.loads(subprocess.check_output([sys.argv[1], "show", "0"]))["core_lock"]
def answer(*values): print(json.dumps(values), flush=True)
"""


def words(box, script):
    box.env["PYTHONPATH"] = str(BUILD / "python")
    return [sys.executable, "-B", "-c", PRELUDE + textwrap.dedent(script), box.tool]


def python(box, script):
    done = box.call(*words(box, script))
    assert done.returncode == 0, done.stderr
    return *json.loads(done.stdout), done.stderr


def test_nested_regions_do_not_distort_the_outer(box):
    box.set(**HOPPER)
    script = """
        with wattune.measure(gpu=1) as outer:
            draw("0.5:100", gpu=1)
            with wattune.measure(gpu=1) as inner:
                draw("1:300", gpu=1)
            draw("0.5:100", gpu=1)
        answer(outer.time_s, outer.gpu_energy_j, inner.time_s, inner.gpu_energy_j, inner.gpu_energy_error_j)
    """
    outer_s, outer_j, inner_s, inner_j, inner_error_j, _ = python(box, script)
    assert outer_j == pytest.approx(true_joules(outer_s, 400, 2), rel=0.02)
    assert inner_j == pytest.approx(true_joules(inner_s, 300, 1), abs=inner_error_j)
    assert inner_error_j < 60


def test_without_a_gpu_there_is_still_a_time(box):
    box.no_gpu()
    seconds, joules, note, _ = python(
        box, "with wattune.measure() as m: time.sleep(0.1)\nanswer(m.time_s, m.gpu_energy_j, m.note)"
    )
    assert (seconds >= 0.1, joules, "driver" in note) == (True, None, True)


@pytest.mark.parametrize("how", ["CUDA_VISIBLE_DEVICES", "fastest first"])
def test_a_frameworks_numbers_find_their_gpu_and_it_is_synchronised(box, how):
    box.env.update({how: "1"}) if how.isupper() else box.set(gpu=1, faster_model=1)
    script = """
        calls = []
        cuda = types.SimpleNamespace(is_initialized=lambda: True, synchronize=calls.append)
        sys.modules["torch"] = types.SimpleNamespace(cuda=cuda)
        with wattune.measure(gpu=0) as m:
            draw("0.5:300", gpu=1)
        answer(m.gpu_energy_j, calls)
    """
    joules, calls, _ = python(box, script)
    assert (joules > 140, calls) == (True, [0, 0])


def test_other_threads_run_while_it_waits(box):
    box.set(**HOPPER)
    script = """
        import threading
        ticks = []
        threading.Thread(target=lambda: [ticks.append(time.sleep(0.005)) for _ in range(999)], daemon=True).start()
        with wattune.measure(sync=int): pass
        answer(len(ticks))
    """
    assert python(box, script)[0] > 3


def test_a_callable_is_profiled_with_its_phases(box):
    script = """
        def run():
            for watts in (100, 300):
                wattune.mark_phase(str(watts))
                draw(f"0.1:{watts}")
        result = wattune.profile(run, gpu=0, duration_s=3, reset=lambda: draw("0.02:900"), name="mine")
        answer([phase.energy_j for phase in result.phases], result.peak_power_w)
    """
    energies, peak_w, _ = python(box, script)
    assert (*energies, peak_w) == pytest.approx((10, 30, 300), rel=0.15)
    assert box.json("list")["profiles"][0]["workload"] == "mine"


def test_a_hold_outlasts_forked_children_and_ends_with_its_block(box):
    script = """
        with wattune.hold({"core_mhz": 900}, gpu=0), wattune.measure(gpu=0), wattune.Tuner(gpu=1) as tuner:
            if os.fork() == 0:
                tuner.step()
                with wattune.measure(gpu=0): pass
                sys.exit(7)
            status, inside = os.waitstatus_to_exitcode(os.wait()[1]), lock()
        answer(status, inside, lock())
    """
    assert python(box, script)[:3] == (7, 900, 0)


def test_a_loop_is_tuned_through_pauses_and_leaves_a_record(box):
    script = """
        phases = set()
        with wattune.Tuner(max_slowdown="10%", name="loop") as tuner:
            for step in range(3000):
                if tuner.best and tuner.status.setting: break
                steady_step(tuner, float(work(0.6).split()[2]) / 0.05, 0.5 if step % 97 == 96 else 0)
                phases.add(tuner.status.phase)
            status = tuner.status
        figures = status.energy_saving, status.overall_slowdown
        answer(tuner.best, wattune.stored_best("loop"), *figures, sorted(phases), tuner.status.phase)
    """
    best, stored, saving, overall_slowdown, phases, last_phase, messages = python(box, script)
    assert 810 <= best["core_mhz"] < 1500 and (stored, last_phase) == (best, "off")
    assert saving[1] < saving[0] < saving[2] and overall_slowdown <= 0.1
    assert {"warm_up", "baseline", "search"} <= set(phases)
    assert "with a limit of 10.0%" in messages
    assert box.json("report", "--out", "page.html")["weeks"][0]["runs"] == 1
    assert box.untouched() and box.gpu(1)["writes"] == 0


def test_under_auto_a_tuner_hands_over_its_steps_and_its_stricter_limit(box):
    script = """
        with wattune.Tuner(max_slowdown=0.1) as tuner:
            while True: work(), tuner.step(work=512)
    """
    process = start_auto(box, "--max-slowdown", "30%", "--", *words(box, script))
    wait_for_witness(box, "step() N", must_pass=False)
    assert result_of(process)["goal"]["max_slowdown"] == 0.1 and box.untouched()
    assert "not tuning" not in (box.dir / "auto.log").read_text()


def test_a_region_prints_its_figures_and_decorates_a_function(box):
    script = """
        region = wattune.measure(gpu=0)
        before = repr(region)
        @region
        def load(): return draw("0.5:300") or 7
        @wattune.measure
        def rest(seconds): time.sleep(seconds)
        answer(before, load(), rest(seconds=0.1), region.gpu_energy_j, str(region))
    """
    before, result, _, joules, text, messages = python(box, script)
    assert (before, result, joules > 140) == ("<wattune.Region: not measured yet>", 7, True)
    assert f"GPU energy {joules:.1f} J ± " in text and f"load: {text}\nrest: " in messages


def test_a_tuner_takes_only_the_gpu_of_its_own_process(box):
    other = subprocess.Popen(list(map(str, box.load("60:200", gpu=1))), env=box.env)
    script = """
        with wattune.Tuner(warmup_steps=0) as tuner:
            while not lock(): work(), tuner.step(work=128)
        answer(lock())
    """
    assert python(box, script)[0] == 0
    assert box.gpu(0)["writes"] > 0 and box.gpu(1)["writes"] == 0
    other.kill()


@pytest.mark.parametrize(
    ("fault", "options"),
    [({"denied": 1}, ""), ({"no_driver": 1}, ""), ({"other_process": 1}, ""), ({}, "sync=lambda: 1 / 0")],
)
def test_trouble_is_said_once_and_the_job_runs_on(box, fault, options):
    box.set(**fault)
    script = f"""
        with wattune.Tuner(gpu=0, warmup_steps=0, {options}) as tuner:
            for _ in range(10): work(), tuner.step()
        answer(tuner.best)
    """
    best, messages = python(box, script)
    assert (best, messages.count("job runs on")) == (None, 1)
    assert box.untouched()


def test_the_jobs_own_process_is_no_stranger(box):
    script = """
        subprocess.run([sys.argv[1], "set", "0", f"other_process={os.getpid()}"])
        answer(wattune.Tuner(gpu=0).searching)
    """
    assert python(box, script)[0] is True


def test_the_gpu_is_put_back_when_the_process_is_killed(box):
    script = "with wattune.hold({'core_mhz': 900}, gpu=0):\n    os.fork()\n    time.sleep(60)"
    process = subprocess.Popen(words(box, script), env=box.env)
    wait_until(lambda: box.gpu()["core_lock"] == 900)
    process.kill()
    process.wait()
    wait_until(box.untouched)
