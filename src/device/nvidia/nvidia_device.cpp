#include <algorithm>
#include <array>

#include "base/log.hpp"
#include "device/gpu.hpp"
#include "device/nvidia/nvml.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

// The value that `function` writes through its last argument.
template <class T, class Function, class... Args>
std::optional<T> query(const Function& function, Args... args) {
  T value{};
  if (function(args..., &value) != nvml::kSuccess) return std::nullopt;
  return value;
}

template <class Function, class... Args>
std::string query_text(const Function& function, Args... args) {
  std::array<char, nvml::kTextSize + 1> text{};
  return function(args..., text.data(), nvml::kTextSize) == nvml::kSuccess ? text.data() : "";
}

template <class T, class Function, class... Args>
std::optional<std::vector<T>> query_list(const Function& function, Args... args) {
  std::vector<T> items(1024);
  auto count = static_cast<unsigned>(items.size());
  if (function(args..., &count, items.data()) != nvml::kSuccess) return std::nullopt;
  items.resize(count);
  return items;
}

template <class Function>
std::optional<ClockPair> query_clocks(const Function& function, nvml::Device device) {
  const auto mem = query<unsigned>(function, device, nvml::kClockMemory);
  const auto core = query<unsigned>(function, device, nvml::kClockGraphics);
  if (!mem || !core) return std::nullopt;
  return ClockPair{*mem, *core};
}

int read_instant_power(nvml::Device device, double& watts) {
  nvml::FieldValue field{};
  field.field_id = nvml::kFieldPowerInstant;
  const int status = nvml::field_values(device, 1, &field);
  if (status != nvml::kSuccess) return status;
  if (field.value_type == nvml::kDouble) {
    watts = field.value.real / 1e3;
  } else {
    const bool wide = field.value_type == nvml::kUnsignedLong || field.value_type == nvml::kUnsignedLongLong;
    watts = static_cast<double>(wide ? field.value.u64 : field.value.u32) / 1e3;
  }
  return field.status;
}

// From Yang, Adamek and Armour's measurements.
SensorTiming typical_timing(unsigned architecture, bool is_ga100, bool has_instant_field) {
  if (architecture == nvml::kKepler || architecture == nvml::kMaxwell) return {0.1, 0, 0.2};
  if (architecture == nvml::kPascal || architecture == nvml::kVolta) return {0.02, 0.01, 0};
  if (is_ga100) return {0.1, 0.025, 0};
  if (architecture >= nvml::kAmpere && !has_instant_field) return {0.1, 1, 0};
  return {0.1, architecture == nvml::kHopper ? 0.025 : 0.1, 0};
}

std::vector<std::string> reason_names(unsigned long long reasons) {
  constexpr std::array<std::pair<unsigned, const char*>, 6> kNames{
      {{nvml::kReasonClockSetting, kClockSettingReason},
       {nvml::kReasonPowerCap, "power_cap"},
       {nvml::kReasonHardwareSlowdown, "hardware_slowdown"},
       {nvml::kReasonSyncBoost, "sync_boost"},
       {nvml::kReasonSoftwareThermal | nvml::kReasonHardwareThermal, "thermal"},
       {nvml::kReasonPowerBrake, "power_brake"}}};
  std::vector<std::string> names;
  for (const auto& [bits, name] : kNames) {
    if ((reasons & bits) != 0) names.emplace_back(name);
  }
  return names;
}

Inventory take_inventory() {
  Inventory found{.why_none = nvml::start()};
  if (!found.why_none.empty()) return found;
  found.driver = query_text(nvml::driver_version);
  for (unsigned index = 0, count = query<unsigned>(nvml::count).value_or(0); index < count; ++index) {
    nvml::Device device = nullptr;
    const int status = nvml::handle_by_index(index, &device);
    if (status == nvml::kSuccess) {
      found.gpus.emplace_back(device, index);
    } else if (status != nvml::kNoPermission) {  // a scheduler hides other jobs' GPUs in that way
      warn("GPU {} is left out: {}", index, nvml::describe(status));
    }
  }
  if (found.gpus.empty()) found.why_none = "the NVIDIA driver reports no GPU that this user can reach";
  return found;
}

}  // namespace

Gpu::Gpu(void* handle, unsigned position)
    : index(position),
      uuid(query_text(nvml::uuid, handle)),
      name(query_text(nvml::name, handle)),
      handle_(handle),
      architecture_(query<unsigned>(nvml::architecture, handle).value_or(0)) {
  double watts = 0;
  sensors.has_counter = query<unsigned long long>(nvml::total_energy, handle).has_value();
  sensors.has_instant_field = read_instant_power(handle, watts) == nvml::kSuccess;
  sensors.has_power = sensors.has_instant_field || query<unsigned>(nvml::power_usage, handle).has_value();
  int major = 0;
  const auto minor = query<int>(nvml::compute_capability, handle, &major);
  sensors.timing = typical_timing(architecture_, major == 8 && minor == 0, sensors.has_instant_field);
}

std::string Gpu::label() const { return fmt::format("GPU {} ({})", index, name); }

PowerPoll Gpu::poll() const {
  PowerPoll result;
  const auto succeeded = [&](int status) {
    result.lost = result.lost || status == nvml::kGpuIsLost || status == nvml::kResetRequired;
    return status == nvml::kSuccess;
  };
  if (sensors.has_instant_field) {
    if (double watts = 0; succeeded(read_instant_power(handle_, watts))) result.power_w = watts;
  } else if (unsigned milliwatts = 0; succeeded(nvml::power_usage(handle_, &milliwatts))) {
    result.power_w = milliwatts / 1e3;
  }
  if (unsigned long long millijoules = 0; sensors.has_counter && succeeded(nvml::total_energy(handle_, &millijoules))) {
    result.counter_j = static_cast<double>(millijoules) / 1e3;
  }
  // Taken last: a call may be held up, and a reading must never be newer than its time.
  result.t_s = monotonic_s();
  // A powered board never draws nothing; some drivers say 0 for "no data".
  if (result.power_w <= 0) result.power_w.reset();
  return result;
}

GpuState Gpu::state() const {
  GpuState state;
  if (const auto rates = query<nvml::Utilization>(nvml::utilization, handle_)) {
    state.utilization = rates->gpu / 100.0;
    state.memory_utilization = rates->memory / 100.0;
  }
  state.core_mhz = query<unsigned>(nvml::clock, handle_, nvml::kClockGraphics);
  state.mem_mhz = query<unsigned>(nvml::clock, handle_, nvml::kClockMemory);
  if (const auto reading = query<nvml::Temperature>(nvml::temperature_v, handle_)) {
    state.temperature_c = reading->celsius;
  } else {
    state.temperature_c = query<unsigned>(nvml::temperature, handle_, nvml::kTemperatureGpu);
  }
  auto reasons = query<unsigned long long>(nvml::event_reasons, handle_);
  if (!reasons) reasons = query<unsigned long long>(nvml::throttle_reasons, handle_);
  state.throttle_reasons = reason_names(reasons.value_or(0));
  return state;
}

std::optional<double> Gpu::slowdown_temperature_c() const {
  std::optional<double> lowest;
  for (const int kind : {nvml::kThresholdSlowdown, nvml::kThresholdGpuMax}) {
    const unsigned celsius = query<unsigned>(nvml::temperature_threshold, handle_, kind).value_or(0);
    if (celsius > 0 && !(lowest && *lowest < celsius)) lowest = celsius;
  }
  return lowest;
}

double sensor_memory_s(const std::vector<Gpu>& gpus) {
  double longest_s = 0;
  for (const Gpu& gpu : gpus) longest_s = std::max(longest_s, gpu.sensors.timing.memory_s());
  return longest_s;
}

Knobs Gpu::knobs() const {
  Knobs knobs;
  for (const unsigned mem_mhz : query_list<unsigned>(nvml::memory_clocks, handle_).value_or(std::vector<unsigned>{})) {
    auto clocks = query_list<unsigned>(nvml::core_clocks, handle_, mem_mhz);
    if (!clocks || clocks->empty()) continue;
    std::sort(clocks->begin(), clocks->end());
    clocks->erase(std::unique(clocks->begin(), clocks->end()), clocks->end());
    knobs.core_mhz_by_mem[mem_mhz] = std::move(*clocks);
  }
  knobs.application_clocks = query_clocks(nvml::application_clock, handle_);
  knobs.default_application_clocks = query_clocks(nvml::default_application_clock, handle_);
  knobs.uses_application_clocks = architecture_ < nvml::kVolta && knobs.application_clocks;

  unsigned min_mw = 0;
  const auto max_mw = query<unsigned>(nvml::power_limit_range, handle_, &min_mw);
  const auto set_mw = query<unsigned>(nvml::power_limit, handle_);
  if (max_mw && set_mw) {
    const unsigned enforced_mw = query<unsigned>(nvml::enforced_power_limit, handle_).value_or(*set_mw);
    knobs.power_limit = PowerLimit{min_mw / 1e3, *max_mw / 1e3, *set_mw / 1e3, enforced_mw / 1e3};
  }
  return knobs;
}

std::vector<unsigned> Gpu::compute_processes() const {
  auto processes = query_list<nvml::ProcessInfo>(nvml::processes_v3, handle_);
  if (!processes) processes = query_list<nvml::ProcessInfo>(nvml::processes_v2, handle_);
  std::vector<unsigned> pids;
  for (const auto& process : processes.value_or(std::vector<nvml::ProcessInfo>{})) pids.push_back(process.pid);
  return pids;
}

bool Gpu::is_split_by_mig() const {
  unsigned current = 0;
  return query<unsigned>(nvml::mig_mode, handle_, &current) && current != 0;
}

const Inventory& inventory() {
  static const Inventory found = take_inventory();
  return found;
}

std::optional<std::string> parent_of_mig_instance(const std::string& identifier) {
  // Drivers before R470 write MIG-GPU-<the parent's UUID>/<GPU instance>/<compute instance>.
  if (identifier.starts_with("MIG-GPU-")) return identifier.substr(4, identifier.find('/') - 4);
  const auto instance = query<nvml::Device>(nvml::handle_by_uuid, identifier.c_str());
  const auto parent = instance ? query<nvml::Device>(nvml::parent_of_mig, *instance) : std::nullopt;
  if (!parent) return std::nullopt;
  return query_text(nvml::uuid, *parent);
}

}  // namespace wattune
