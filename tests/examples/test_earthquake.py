"""Every back end that needs no GPU, against the definition written out in Python."""

import os
import random
import re
import resource
import subprocess
from array import array
from functools import cache
from pathlib import Path

import pytest
from sandbox import BUILD
from sanitizers import skip_if_sanitized

OPENCL = ("--backend", "opencl", "--opencl-device", "cpu")
FLAGS = {"baseline": set(), "avx2": {"avx2"}, "avx512": {"avx512f", "avx512dq"}}
PRESENT = [name for name, flags in FLAGS.items() if flags <= set(Path("/proc/cpuinfo").read_text().split())]
FUSED = [OPENCL, *(("--instructions", name) for name in PRESENT)]


def earthquake(*words, env=None, **options):
    env = os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": ""} | (env or {})
    command = [BUILD / "earthquake", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, env=env, **options)


@cache
def steps_of(*words):
    done = earthquake(*words)
    assert done.returncode == 0, done.stderr
    return [(int(count), float(mean)) for count, mean in map(str.split, done.stdout.splitlines())]


def single(value):
    return array("f", [value])[0]


def mt19937(seed):
    state = [seed]
    for index in range(1, 624):
        state.append((1812433253 * (state[-1] ^ state[-1] >> 30) + index) % 2**32)
    generator = random.Random()
    generator.setstate((3, (*state, 624), None))
    return generator


@cache
def reference(steps, side, initial_max=0.4, seed=19):
    generator, drive, results = mt19937(seed), single(1e-4), []
    places = [(row, column) for row in range(side) for column in range(side)]
    cells = {place: single((generator.getrandbits(32) >> 8) / 2**24 * single(initial_max)) for place in places}
    for _ in range(steps):
        cells = {place: single(cell + drive) for place, cell in cells.items()}
        toppling = {place for place, cell in cells.items() if cell > 4}
        for row, column in toppling:
            for neighbour in cells.keys() & {
                (row, column - 1),
                (row, column + 1),
                (row - 1, column),
                (row + 1, column),
            }:
                cells[neighbour] = single(cells[neighbour] + 1)
        cells = {place: cell - 4 if cell > 4 else cell for place, cell in cells.items()}
        results.append((len(toppling), sum(cells.values()) / side**2))
    return results


def assert_agree(got, expected):
    assert [count for count, _ in got] == [count for count, _ in expected]
    assert [mean for _, mean in got] == pytest.approx([mean for _, mean in expected], abs=1e-4)


@pytest.mark.parametrize("backend", [("--backend", "serial"), *FUSED], ids=lambda words: words[1])
@pytest.mark.parametrize("side", [1, 2, 3, 16, 17, 37])
def test_follows_the_definition(backend, side):
    expected = reference(270, side, 9, 13)
    assert side < 16 or sum(count for count, _ in expected[1:]) > 10
    assert_agree(steps_of(270, side, "--initial-max", 9, "--seed", 13, *backend), expected)


def test_defaults_and_time():
    assert_agree(steps_of(3, 5), reference(3, 5))
    assert float(re.search(r"in ([0-9.]+) seconds", earthquake(3, 5).stderr)[1]) > 0


@pytest.mark.parametrize("threads", [1, 2, 3, 64])
def test_threads_do_not_change_the_results(threads):
    assert_agree(steps_of(37, 131, "--initial-max", 9, "--threads", threads), reference(37, 131, 9))


@pytest.mark.parametrize("backend", FUSED, ids=lambda words: words[1])
@pytest.mark.parametrize("initial_max", [0, 5, 100])
def test_long_rows_agree_with_serial(backend, initial_max):
    words = (19, 1031, "--initial-max", initial_max, "--threads", 5)
    assert_agree(steps_of(*words, *backend), steps_of(*words, "--backend", "serial"))


@pytest.mark.parametrize("instructions", PRESENT)
def test_rare_topplings_cross_chunks_and_bands(instructions):
    """A neighbour that was passed over shows only when it topples late, so this takes many steps."""
    words = (2500, 259, "--initial-max", 4, "--threads", 3)
    assert_agree(steps_of(*words, "--instructions", instructions), steps_of(*words, "--backend", "serial"))


def test_default_thread_count():
    assert "threads: 3)" in earthquake(1, 256, env={"OMP_NUM_THREADS": "3"}).stderr
    one_core = {min(os.sched_getaffinity(0))}
    assert "threads: 1)" in earthquake(1, 256, preexec_fn=lambda: os.sched_setaffinity(0, one_core)).stderr


@pytest.mark.parametrize("backend", [("--backend", "serial"), ("--backend", "cpu"), OPENCL], ids=lambda words: words[1])
def test_copying_prints_only_the_time(backend):
    done = earthquake(3, 70, "--copy", *backend)
    assert (done.returncode, done.stdout) == (0, "") and done.stderr.startswith("3 copies")


@pytest.mark.parametrize(
    "words", ["", "-1 8", "1 0", "1 1000000", "1 8 --backend metal", "1 8 --threads 0", "1 8 --initial-max nan"]
)
def test_bad_usage(words):
    done = earthquake(*words.split())
    assert (done.returncode, done.stdout) == (2, "") and done.stderr.startswith("earthquake: ")


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (64 << 20, 64 << 20))


@skip_if_sanitized("memory cannot be capped")
@pytest.mark.parametrize("backend", ["serial", "cpu"])
def test_refuses_a_grid_that_does_not_fit(backend):
    done = earthquake(1, 20_000, "--backend", backend, "--threads", 1, preexec_fn=limit_memory)
    assert done.returncode == 2 and "MiB of host memory" in done.stderr


@skip_if_sanitized("memory cannot be capped")
def test_memory_does_not_grow_with_steps():
    command = [BUILD / "earthquake", "1000000000000", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=limit_memory) as process:
        assert len(process.stdout.read(50 << 20)) == 50 << 20  # five million steps
        process.kill()


@pytest.mark.parametrize("backend", ["opencl", "cuda"])
def test_missing_device(backend, tmp_path):
    no_drivers = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    done = earthquake(1, 8, "--backend", backend, "--opencl-device", "cpu", env=no_drivers)
    assert done.returncode == 3 and backend in done.stderr.lower()
