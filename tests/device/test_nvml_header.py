"""Our NVML declarations against NVIDIA's header, where that is installed or NVML_HEADER names it."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from sandbox import ROOT

PLACES = [os.environ.get("NVML_HEADER", ""), "/usr/local/cuda/include/nvml.h", "/usr/include/nvml.h"]
CONSTANTS = """
kNotSupported NVML_ERROR_NOT_SUPPORTED
kNoPermission NVML_ERROR_NO_PERMISSION  kDriverNotLoaded NVML_ERROR_DRIVER_NOT_LOADED
kFunctionNotFound NVML_ERROR_FUNCTION_NOT_FOUND  kGpuIsLost NVML_ERROR_GPU_IS_LOST
kResetRequired NVML_ERROR_RESET_REQUIRED  kVersionMismatch NVML_ERROR_LIB_RM_VERSION_MISMATCH
kDeprecated NVML_ERROR_DEPRECATED  kKepler NVML_DEVICE_ARCH_KEPLER  kVolta NVML_DEVICE_ARCH_VOLTA
kAmpere NVML_DEVICE_ARCH_AMPERE  kHopper NVML_DEVICE_ARCH_HOPPER  kClockGraphics NVML_CLOCK_GRAPHICS
kClockMemory NVML_CLOCK_MEM  kDouble NVML_VALUE_TYPE_DOUBLE  kUnsignedLongLong NVML_VALUE_TYPE_UNSIGNED_LONG_LONG
kReasonIdle nvmlClocksEventReasonGpuIdle  kReasonPowerCap nvmlClocksEventReasonSwPowerCap
kReasonHardwareSlowdown nvmlClocksThrottleReasonHwSlowdown  kReasonSyncBoost nvmlClocksEventReasonSyncBoost
kReasonSoftwareThermal nvmlClocksEventReasonSwThermalSlowdown
kReasonHardwareThermal nvmlClocksThrottleReasonHwThermalSlowdown
kReasonPowerBrake nvmlClocksThrottleReasonHwPowerBrakeSlowdown  kFieldPowerInstant NVML_FI_DEV_POWER_INSTANT
kReasonBoardLimit nvmlClocksEventReasonBoardLimit  kReasonReliability nvmlClocksEventReasonReliability
kTemperatureGpu NVML_TEMPERATURE_GPU  kTextSize NVML_DEVICE_UUID_V2_BUFFER_SIZE
kGpmSm NVML_GPM_METRIC_SM_UTIL  kGpmOccupancy NVML_GPM_METRIC_SM_OCCUPANCY  kGpmTensor NVML_GPM_METRIC_ANY_TENSOR_UTIL
kGpmDram NVML_GPM_METRIC_DRAM_BW_UTIL  kGpmFp64 NVML_GPM_METRIC_FP64_UTIL  kGpmFp32 NVML_GPM_METRIC_FP32_UTIL
kGpmFp16 NVML_GPM_METRIC_FP16_UTIL  GpmSupport{}.version NVML_GPM_SUPPORT_VERSION
GpmRequest{}.version NVML_GPM_METRICS_GET_VERSION  sizeof(GpmMetric) sizeof(nvmlGpmMetric_t)
offsetof(GpmMetric,status) offsetof(nvmlGpmMetric_t,nvmlReturn)
offsetof(GpmMetric,percent) offsetof(nvmlGpmMetric_t,value)
offsetof(GpmRequest,later) offsetof(nvmlGpmMetricsGet_t,sample2)
offsetof(GpmRequest,metrics) offsetof(nvmlGpmMetricsGet_t,metrics)
kThresholdSlowdown NVML_TEMPERATURE_THRESHOLD_SLOWDOWN  kThresholdGpuMax NVML_TEMPERATURE_THRESHOLD_GPU_MAX
Temperature{}.version nvmlTemperature_v1
offsetof(FieldValue,status) offsetof(nvmlFieldValue_t,nvmlReturn)
offsetof(FieldValue,value) offsetof(nvmlFieldValue_t,value)
"""
PRELUDE = """
#include <nvml.h>
#include <cstddef>
#include "device/nvidia/nvml.hpp"
using namespace wattune::nvml;
// An argument's size, and for a pointer to data also the size of that.
template <class T> constexpr int shape = sizeof(T);
template <class T> requires requires { sizeof(T); } constexpr int shape<T*> = 1000 + sizeof(T);
template <> constexpr int shape<void*> = sizeof(void*);
template <class T> constexpr int shape<List<T>*> = shape<T*>;
// Ours is longer on purpose.
static_assert(sizeof(GpmRequest) >= sizeof(nvmlGpmMetricsGet_t));
template <> constexpr int shape<GpmRequest*> = shape<nvmlGpmMetricsGet_t*>;
template <class... Ours, class... Theirs>
constexpr bool same(const Function<Ours...>*, nvmlReturn_t (*)(Theirs...)) {
  return ((shape<Ours> == shape<Theirs>) && ...);
}
"""


def test_declarations_match_the_header():
    header = next((Path(place) for place in PLACES if place and Path(place).is_file()), None)
    if not header or not re.search(r"NVML_API_VERSION +(1[3-9]|[2-9]\d)", header.read_text()):
        assert "NVML_HEADER" not in os.environ, "NVML_HEADER does not name nvml.h 13 or later"
        pytest.skip("nvml.h 13 or later is not installed; NVML_HEADER may name it")
    sources = (ROOT / "src/device/nvidia/nvml.hpp").read_text() + (
        ROOT / "src/device/nvidia/nvidia_controls.cpp"
    ).read_text()
    sources = sources.replace("const ProcessQuery ", "Function<Device, unsigned*, List<ProcessInfo>*> ")
    sources = sources.replace("nvml::", "")
    functions = re.findall(r'(Function<[^;{}]*>)\s+\w+\{\s*"(\w+)"', sources)
    assert len(functions) > 42
    # The header declares only the newest version of a call.
    checks = [f"same(({ours}*)0, &{name.replace('Processes_v2', 'Processes_v3')})" for ours, name in functions]
    words = CONSTANTS.split()
    checks += [f"(long){ours} == (long){theirs}" for ours, theirs in zip(words[::2], words[1::2])]
    source = PRELUDE + "".join(f"static_assert({check});\n" for check in checks)
    command = ["g++", "-std=c++20", "-fsyntax-only", "-w", f"-I{header.parent}", f"-I{ROOT}/src", "-xc++", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
