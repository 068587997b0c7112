"""Our CUDA, NVRTC and cuBLAS declarations against the toolkit's headers, where it is installed."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from sandbox import ROOT

TOOLKIT = Path("/usr/local/cuda/include")
CONSTANTS = {
    "cuda::kSymbolNotFound": "CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND",
    "cuda::kCapabilityMajor": "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR",
    "cuda::kCapabilityMinor": "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR",
    "nvrtc::kInternalError": "NVRTC_ERROR_INTERNAL_ERROR",
    "cublas::kNotInitialized": "CUBLAS_STATUS_NOT_INITIALIZED",
    "cublas::kNoTranspose": "CUBLAS_OP_N",
}
PRELUDE = """
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>
#include "device/nvidia/cublas.hpp"
#include "device/nvidia/nvrtc.hpp"
template <auto kLibrary, int kMissing, class... Ours, class Status, class... Theirs>
constexpr bool same(const wattune::LibraryFunction<kLibrary, kMissing, Ours...>&, Status (*)(Theirs...)) {
  return sizeof(Status) == sizeof(int) && ((sizeof(Ours) == sizeof(Theirs)) && ...);
}
"""


def test_the_driver_can_compile_the_light_load(tmp_path):
    if not shutil.which("ptxas"):
        pytest.skip("the CUDA toolkit is not installed")
    source = tmp_path / "spin.ptx"
    source.write_text(re.search(r'R"ptx\((.*)\)ptx"', (ROOT / "src/device/nvidia/loads.cpp").read_text(), re.S)[1])
    subprocess.run(["ptxas", "-arch=sm_90", source, "-o", tmp_path / "spin.o"], check=True)


def test_declarations_match_the_headers():
    if not all((TOOLKIT / name).is_file() for name in ("cuda.h", "nvrtc.h", "cublas_v2.h")):
        pytest.skip("the CUDA toolkit is not installed")
    checks = [f"(int)wattune::{ours} == (int){theirs}" for ours, theirs in CONSTANTS.items()]
    for library in ("cuda", "nvrtc", "cublas"):
        for ours, theirs in re.findall(r'(\w+)\{\s*"(\w+)"\}', (ROOT / f"src/device/nvidia/{library}.hpp").read_text()):
            checks.append(f"same(wattune::{library}::{ours}, &{theirs})")
    assert len(checks) > 35
    source = PRELUDE + "".join(f"static_assert({check});\n" for check in checks)
    command = ["g++", "-std=c++20", "-fsyntax-only", "-w", f"-I{TOOLKIT}", f"-I{ROOT}/src", "-xc++", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
