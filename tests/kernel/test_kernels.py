import ctypes.util
import struct

import pytest
from sandbox import ROOT
from sanitizers import allow_crashes

EXAMPLES = ROOT / "examples/kernels"
SOURCE = """
#include "factor.h"
__kernel void scale(__global const float* in, __global float* out, int n) {
  const int i = get_global_id(0);
#if MODE == 1
  this does not compile
#elif MODE == 2
  *(__global volatile float*)(size_t)n = 1;
#elif MODE == 3
  while (((__global volatile const float*)in)[0] < 9) out[i] += 1;
#endif
  if (i < n) out[i] = MODE == 4 && i == 7 ? NAN : FACTOR * in[i];
}
__kernel void plain(__global const float* in, __global float* out, int n) {
  out[get_global_id(0)] = 2 * in[get_global_id(0)];
}
"""
STUDY = """
constants = { N = 1000 }
kernel = { source = "scale.cl", name = "scale", device = "cpu", global = ["N"], local = ["64 << 12 * (MODE == 5)"] }
reference = { name = "plain", global = ["N"] }
arguments = [
  { type = "float", size = "N", random = [0, 1] },
  { name = "out", type = "float", size = "N", output = true },
  { type = "int", value = "N" },
]
"""
needs_nvrtc = pytest.mark.skipif(not ctypes.util.find_library("nvrtc"), reason="NVRTC is not installed")


@pytest.fixture
def study(box):
    box.file("kernel/scale.cl", SOURCE)
    box.file("kernel/factor.h", "#define FACTOR 2\n")
    return box.file("kernel/study.toml", STUDY)


def test_every_kind_of_failure_is_stored_and_tuning_goes_on(box, study):
    allow_crashes(box)
    box.run("tune", "--study", study, "-p", "MODE=0")  # fills the compiler's cache, so that the timeout can be short
    (result,) = box.json("tune", "--study", study, "-p", "MODE=0..5", "--timeout", "6s")["results"]
    failures = {f["setting"]["MODE"]: f["status"] for f in result["failures"]}
    assert failures == {1: "compile_error", 2: "crashed", 3: "timeout", 4: "wrong_result", 5: "failed"}
    assert (result["best"], result["workload"], result["energy_j"]) == ({"MODE": 0}, "scale (1000)", None)
    assert any("out[7] is nan" in run["detail"] for run in box.stored())
    assert not box.processes("wattune")


def test_resume_reuses_results_until_an_included_file_changes(box, study):
    args = ("tune", "--study", study, "-p", "MODE=0,4", "--resume")
    for _ in range(2):
        box.run(*args)
        assert len(box.stored()) == 2
    box.file("kernel/factor.h", "#define FACTOR 3\n")
    box.fails(1, "no setting worked", *args)


def test_the_reference_may_be_a_file(box, study):
    box.file("kernel/in", struct.pack("1000f", *range(1000)))
    box.file("kernel/out", struct.pack("1000f", *range(0, 2000, 2)))
    text = STUDY.replace("random = [0, 1]", 'file = "in"').replace("output = true", 'expected = "out"')
    study.write_text(text.replace("reference = ", "# "))
    assert box.json("tune", "--study", study, "-p", "MODE=0,4")["results"][0]["best"] == {"MODE": 0}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("reference = ", "# ", "[reference]"),
        (", output = true", "", "output"),
        ("scale.cl", "gone.cl", "gone.cl"),
        ('"plain"', '"absent"', "no kernel absent"),
        ('size = "N", r', 'size = "N ** 5", r', "memory"),
        ("device", "devise", "no such field"),
    ],
)
def test_bad_studies(box, study, old, new, cause):
    study.write_text(STUDY.replace(old, new))
    box.fails(2, cause, "tune", "--study", study, "-p", "MODE=0")


def test_the_matrix_example_is_right(box):
    text = (EXAMPLES / "gemm.toml").read_text().replace('source = "', f'device = "cpu"\nsource = "{EXAMPLES}/')
    one_setting = ("-p", "GROUP=8", "-p", "ROWS=2", "-p", "COLUMNS=4", "-p", "DEPTH=16")
    (result,) = box.json("tune", "--study", box.file("gemm.toml", text), *one_setting)["results"]
    assert result["time_s"] > 0
    assert result["failures"] == []


@needs_nvrtc
def test_cuda_is_compiled_and_its_energy_taken_on_the_stand_in(box):
    axes = (
        "-p",
        "BLOCK_X=32",
        "-p",
        "BLOCK_Y=2",
        "-p",
        "ROWS=4,oops",
        "-p",
        "core_mhz=1200,1500",
        "--max-slowdown",
        "40%",
    )
    (result,) = box.json("tune", "--study", EXAMPLES / "earthquake.toml", "--gpu", 1, *axes)["results"]
    assert result["best"] == {"BLOCK_X": 32, "BLOCK_Y": 2, "ROWS": 4, "core_mhz": 1200}
    assert result["energy_j"] == pytest.approx(0.025 * 162.4, rel=0.25)
    # The GPU as found runs at 1500 MHz too.
    front = [point["setting"].get("core_mhz", 1500) for point in result["front"]]
    assert (front[0], front[-1]) == (1500, 1200)
    assert box.untouched()


@needs_nvrtc
def test_a_time_of_zero_never_wins(box):
    box.set(stuck_events=1)
    box.fails(1, "impossible_time", "tune", "--study", EXAMPLES / "earthquake.toml", "--budget", 1)


@needs_nvrtc
def test_nvrtc_finds_cooperative_groups_and_names_the_remedy_for_an_old_gpu(box):
    box.file("earthquake.cu", "#include <cooperative_groups.h>\n" + (EXAMPLES / "earthquake.cu").read_text())
    study = box.file("earthquake.toml", (EXAMPLES / "earthquake.toml").read_text())
    assert box.json("tune", "--study", study, "--gpu", 0, "--budget", 1)["results"][0]["failures"] == []
    box.set(cuda_major=3)
    box.fails(3, "libnvrtc.so.12", "tune", "--study", study, "--gpu", 0, "--budget", 1)
