// The few NVML declarations that we use. tests/device/test_nvml_header.py compares them with NVIDIA's header.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "device/nvidia/call_log.hpp"
#include "os/host.hpp"
#include "os/shared_library.hpp"

namespace wattune::nvml {

using Device = void*;

enum Return {
  kSuccess = 0,
  kNotSupported = 3,
  kNoPermission = 4,
  kDriverNotLoaded = 9,
  kFunctionNotFound = 13,
  kGpuIsLost = 15,
  kResetRequired = 16,
  kVersionMismatch = 18,
  kDeprecated = 26,
};
enum Architecture : unsigned { kKepler = 2, kMaxwell, kPascal, kVolta, kTuring, kAmpere, kAda, kHopper };
enum ClockType { kClockGraphics = 0, kClockMemory = 2 };
enum Threshold { kThresholdSlowdown = 1, kThresholdGpuMax = 3 };
enum ValueType { kDouble = 0, kUnsignedInt = 1, kUnsignedLong = 2, kUnsignedLongLong = 3 };
enum ClockReason : unsigned {
  kReasonIdle = 0x1,
  kReasonPowerCap = 0x4,
  kReasonHardwareSlowdown = 0x8,
  kReasonSyncBoost = 0x10,
  kReasonSoftwareThermal = 0x20,
  kReasonHardwareThermal = 0x40,
  kReasonPowerBrake = 0x80,
  kReasonBoardLimit = 0x200,
  kReasonReliability = 0x400,
};
constexpr unsigned kFieldPowerInstant = 186;
constexpr int kTemperatureGpu = 0;
constexpr unsigned kTextSize = 96;

struct FieldValue {
  unsigned field_id;
  unsigned scope_id;
  long long timestamp_us;
  long long latency_us;
  int value_type;
  int status;
  union {
    double real;
    unsigned u32;
    unsigned long long u64;
  } value;
};

struct ProcessInfo {
  unsigned pid;
  unsigned long long used_memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

struct Temperature {
  unsigned version = sizeof(Temperature) | (1U << 24);
  int sensor = kTemperatureGpu;
  int celsius = 0;
};

enum GpmMetricId : unsigned { kGpmSm = 2, kGpmOccupancy, kGpmTensor = 5, kGpmDram = 10, kGpmFp64, kGpmFp32, kGpmFp16 };

struct GpmSupport {
  unsigned version = 1;
  unsigned is_supported = 0;
};

struct GpmMetric {
  unsigned id;
  int status;
  double percent;
  std::array<char*, 3> names;
};

struct GpmRequest {
  unsigned version = 1;
  unsigned count = 0;
  void* earlier = nullptr;
  void* later = nullptr;
  // The header's array grows from release to release under the same version; this leaves room.
  std::array<GpmMetric, 1024> metrics{};
};

const SharedLibrary& library();

// Room for a list that the driver fills. It is passed where the header takes a pointer to the first item.
template <class T>
using List = std::array<T, 1024>;

template <class... Args>
class Function {
 public:
  constexpr explicit Function(const char* name) : function_(name) {}

  int operator()(Args... args) const {
    if (!CallLog::instance().is_on()) return function_(args...);
    const double start_s = monotonic_s();
    const int status = function_(args...);
    CallLog::instance().add(function_.name(), start_s, monotonic_s(), status, args...);
    return status;
  }

 private:
  LibraryFunction<library, kFunctionNotFound, Args...> function_;
};

inline const Function<> init{"nvmlInit_v2"};
inline const Function<char*, unsigned> driver_version{"nvmlSystemGetDriverVersion"};
inline const Function<unsigned*> count{"nvmlDeviceGetCount_v2"};
inline const Function<unsigned, Device*> handle_by_index{"nvmlDeviceGetHandleByIndex_v2"};
inline const Function<const char*, Device*> handle_by_uuid{"nvmlDeviceGetHandleByUUID"};
inline const Function<Device, Device*> parent_of_mig{"nvmlDeviceGetDeviceHandleFromMigDeviceHandle"};
inline const Function<Device, char*, unsigned> name{"nvmlDeviceGetName"};
inline const Function<Device, char*, unsigned> uuid{"nvmlDeviceGetUUID"};
inline const Function<Device, unsigned*> architecture{"nvmlDeviceGetArchitecture"};
inline const Function<Device, int*, int*> compute_capability{"nvmlDeviceGetCudaComputeCapability"};
inline const Function<Device, unsigned*, unsigned*> mig_mode{"nvmlDeviceGetMigMode"};

using ProcessQuery = Function<Device, unsigned*, List<ProcessInfo>*>;
inline const ProcessQuery compute_processes_v3{"nvmlDeviceGetComputeRunningProcesses_v3"};
inline const ProcessQuery compute_processes_v2{"nvmlDeviceGetComputeRunningProcesses_v2"};
inline const ProcessQuery graphics_processes_v3{"nvmlDeviceGetGraphicsRunningProcesses_v3"};
inline const ProcessQuery graphics_processes_v2{"nvmlDeviceGetGraphicsRunningProcesses_v2"};
inline const ProcessQuery mps_clients_v3{"nvmlDeviceGetMPSComputeRunningProcesses_v3"};
inline const ProcessQuery mps_clients_v2{"nvmlDeviceGetMPSComputeRunningProcesses_v2"};

inline const Function<Device, unsigned*> power_usage{"nvmlDeviceGetPowerUsage"};
inline const Function<Device, unsigned long long*> total_energy{"nvmlDeviceGetTotalEnergyConsumption"};
inline const Function<Device, int, FieldValue*> field_values{"nvmlDeviceGetFieldValues"};
inline const Function<Device, int, unsigned*> temperature{"nvmlDeviceGetTemperature"};
inline const Function<Device, Temperature*> temperature_v{"nvmlDeviceGetTemperatureV"};
inline const Function<Device, int, unsigned*> temperature_threshold{"nvmlDeviceGetTemperatureThreshold"};
inline const Function<Device, Utilization*> utilization{"nvmlDeviceGetUtilizationRates"};
inline const Function<Device, unsigned long long*> event_reasons{"nvmlDeviceGetCurrentClocksEventReasons"};
inline const Function<Device, unsigned long long*> throttle_reasons{"nvmlDeviceGetCurrentClocksThrottleReasons"};

inline const Function<Device, GpmSupport*> gpm_support{"nvmlGpmQueryDeviceSupport"};
inline const Function<void**> gpm_allocate{"nvmlGpmSampleAlloc"};
inline const Function<void*> gpm_free{"nvmlGpmSampleFree"};
inline const Function<Device, void*> gpm_sample{"nvmlGpmSampleGet"};
inline const Function<GpmRequest*> gpm_metrics{"nvmlGpmMetricsGet"};

inline const Function<Device, int, unsigned*> clock{"nvmlDeviceGetClockInfo"};
inline const Function<Device, int, unsigned*> application_clock{"nvmlDeviceGetApplicationsClock"};
inline const Function<Device, int, unsigned*> default_application_clock{"nvmlDeviceGetDefaultApplicationsClock"};
inline const Function<Device, unsigned*, List<unsigned>*> memory_clocks{"nvmlDeviceGetSupportedMemoryClocks"};
inline const Function<Device, unsigned, unsigned*, List<unsigned>*> core_clocks{"nvmlDeviceGetSupportedGraphicsClocks"};
inline const Function<Device, unsigned*> power_limit{"nvmlDeviceGetPowerManagementLimit"};
inline const Function<Device, unsigned*> enforced_power_limit{"nvmlDeviceGetEnforcedPowerLimit"};
inline const Function<Device, unsigned*, unsigned*> power_limit_range{"nvmlDeviceGetPowerManagementLimitConstraints"};

// The value that `function` writes through its last argument.
template <class T, class Call, class... Args>
std::optional<T> query(const Call& function, Args... args) {
  T value{};
  if (function(args..., &value) != kSuccess) return std::nullopt;
  return value;
}

template <class Call, class... Args>
std::string query_text(const Call& function, Args... args) {
  std::array<char, kTextSize + 1> text{};
  return function(args..., text.data(), kTextSize) == kSuccess ? text.data() : "";
}

template <class T, class Call, class... Args>
std::optional<std::vector<T>> query_list(const Call& function, Args... args) {
  List<T> items{};
  auto filled = static_cast<unsigned>(items.size());
  if (function(args..., &filled, &items) != kSuccess || filled > items.size()) return std::nullopt;
  return std::vector<T>(items.begin(), items.begin() + filled);
}

// Loads and initialises NVML once. Returns why that failed, or an empty text.
const std::string& start();

std::string describe(int status);
bool means_unsupported(int status);

}  // namespace wattune::nvml
