#include "device/nvidia/nvidia_device.hpp"

#include <algorithm>
#include <array>

#include "device/nvidia/cuda.hpp"
#include "device/nvidia/gpm.hpp"
#include "device/nvidia/loads.hpp"
#include "device/nvidia/nvidia_controls.hpp"
#include "os/job.hpp"

namespace wattune::nvidia {
namespace {

using nvml::query;
using nvml::query_list;

constexpr double kCounterPeriodS = 0.1;
constexpr double kLongestUtilizationWindowS = 1;
constexpr double kClockDelayS = 0.06;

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

// The timings are from Yang, Adamek and Armour's measurements.
Sensors sensors_of(nvml::Device device, unsigned architecture) {
  Sensors sensors{.counter_period_s = kCounterPeriodS, .utilization_lag_s = kLongestUtilizationWindowS};
  double watts = 0;
  sensors.has_counter = query<unsigned long long>(nvml::total_energy, device).has_value();
  sensors.has_instant_power = read_instant_power(device, watts) == nvml::kSuccess;
  sensors.has_power = sensors.has_instant_power || query<unsigned>(nvml::power_usage, device).has_value();
  int major = 0;
  const auto minor = query<int>(nvml::compute_capability, device, &major);
  const bool is_a100 = major == 8 && minor == 0;
  const bool plain_is_average = architecture >= nvml::kAmpere && !is_a100;
  if (architecture == nvml::kKepler || architecture == nvml::kMaxwell) {
    sensors.timing = {0.1, 0, 0.2};
  } else if (architecture == nvml::kPascal || architecture == nvml::kVolta) {
    sensors.timing = {0.02, 0.01, 0};
  } else if (plain_is_average && !sensors.has_instant_power) {
    sensors.timing = {0.1, 1, 0};
  } else {
    sensors.timing = {0.1, is_a100 || architecture == nvml::kHopper ? 0.025 : 0.1, 0};
    sensors.plain_window_s = plain_is_average ? 1 : 0;
  }
  return sensors;
}

std::vector<std::string> reason_names(unsigned long long reasons) {
  constexpr std::array<std::pair<unsigned, const char*>, 7> kNames{
      {{nvml::kReasonPowerCap, kPowerCapReason},
       {nvml::kReasonHardwareSlowdown, "hardware_slowdown"},
       {nvml::kReasonSyncBoost, "sync_boost"},
       {nvml::kReasonSoftwareThermal | nvml::kReasonHardwareThermal, kThermalReason},
       {nvml::kReasonPowerBrake, "power_brake"},
       {nvml::kReasonBoardLimit, "board_limit"},
       {nvml::kReasonReliability, kReliabilityReason}}};
  std::vector<std::string> names;
  for (const auto& [bits, name] : kNames) {
    if ((reasons & bits) != 0) names.emplace_back(name);
  }
  return names;
}

class NvidiaDevice : public Device {
 public:
  explicit NvidiaDevice(Board board, bool has_instant_power)
      : board_(std::move(board)), handle_(board_.handle), has_instant_power_(has_instant_power) {}

  PowerPoll poll(Reads reads) const override {
    PowerPoll result;
    const auto succeeded = [&](int status) {
      result.lost = result.lost || status == nvml::kGpuIsLost || status == nvml::kResetRequired;
      return status == nvml::kSuccess;
    };
    // A powered board never draws nothing; some drivers say 0 for "no data".
    if (reads.power || (reads.instant && !has_instant_power_)) {
      unsigned milliwatts = 0;
      if (succeeded(nvml::power_usage(handle_, &milliwatts)) && milliwatts > 0) result.power_w = milliwatts / 1e3;
      if (reads.instant && !has_instant_power_) result.instant_w = result.power_w;
    }
    if (double watts = 0;
        reads.instant && has_instant_power_ && succeeded(read_instant_power(handle_, watts)) && watts > 0) {
      result.instant_w = watts;
    }
    if (unsigned long long millijoules = 0; reads.counter && succeeded(nvml::total_energy(handle_, &millijoules)))
      result.counter_j = static_cast<double>(millijoules) / 1e3;
    // Taken last: a call may be held up, and a reading must never be newer than its time.
    result.t_s = monotonic_s();
    return result;
  }

  GpuState state() const override {
    GpuState state;
    if (const auto rates = query<nvml::Utilization>(nvml::utilization, handle_)) {
      state.utilization = rates->gpu / 100.0;
      state.memory_utilization = rates->memory / 100.0;
    }
    const unsigned long long bits = reasons();
    state.core_mhz = query<unsigned>(nvml::clock, handle_, nvml::kClockGraphics);
    state.mem_mhz = query<unsigned>(nvml::clock, handle_, nvml::kClockMemory);
    if (const auto reading = query<nvml::Temperature>(nvml::temperature_v, handle_)) {
      state.temperature_c = reading->celsius;
    } else {
      state.temperature_c = query<unsigned>(nvml::temperature, handle_, nvml::kTemperatureGpu);
    }
    state.throttle_reasons = reason_names(bits);
    state.idle = (bits & nvml::kReasonIdle) != 0;
    return state;
  }

  std::unique_ptr<UnitActivity> watch_units() const override { return watch_with_gpm(handle_); }

  Knobs knobs() const override { return knobs_of(board_); }

  std::optional<double> power_limit_w() const override {
    auto milliwatts = query<unsigned>(nvml::enforced_power_limit, handle_);
    if (!milliwatts) milliwatts = query<unsigned>(nvml::power_limit, handle_);
    return milliwatts > 0U ? std::optional(*milliwatts / 1e3) : std::nullopt;
  }

  std::optional<double> slowdown_temperature_c() const override {
    std::optional<double> lowest;
    for (const int kind : {nvml::kThresholdSlowdown, nvml::kThresholdGpuMax}) {
      const unsigned celsius = query<unsigned>(nvml::temperature_threshold, handle_, kind).value_or(0);
      if (celsius > 0 && !(lowest && *lowest < celsius)) lowest = celsius;
    }
    return lowest;
  }

  std::optional<std::vector<GpuProcess>> processes() const override {
    const auto computing = list(nvml::compute_processes_v3, nvml::compute_processes_v2);
    if (!computing) return std::nullopt;
    std::vector<GpuProcess> found;
    const auto add = [&](const std::optional<std::vector<nvml::ProcessInfo>>& listed, bool graphics) {
      for (const nvml::ProcessInfo& process : listed.value_or(std::vector<nvml::ProcessInfo>{})) {
        const auto pid = static_cast<int>(process.pid);
        // An MPS server only stands in for its clients, which have a list of their own.
        if (process_name(pid).starts_with("nvidia-cuda-mps")) continue;
        if (std::ranges::count(found, pid, &GpuProcess::pid) == 0) found.push_back({pid, graphics});
      }
    };
    add(list(nvml::graphics_processes_v3, nvml::graphics_processes_v2), true);
    add(computing, false);
    add(list(nvml::mps_clients_v3, nvml::mps_clients_v2), false);
    return found;
  }

  // CUDA opens this, and programs that only monitor a GPU do not.
  std::string compute_file() const override { return "/dev/nvidia-uvm"; }

  std::optional<std::string> partitioning() const override {
    unsigned current = 0;
    if (query<unsigned>(nvml::mig_mode, handle_, &current) && current != 0) return "MIG";
    return std::nullopt;
  }

  std::unique_ptr<Controls> controls() const override { return controls_of(board_); }
  std::unique_ptr<Load> make_load(Load::Kind kind) const override { return load_on(board_.uuid, kind); }

 private:
  unsigned long long reasons() const {
    const auto bits = query<unsigned long long>(nvml::event_reasons, handle_);
    return bits ? *bits : query<unsigned long long>(nvml::throttle_reasons, handle_).value_or(0);
  }

  // The older call comes first, since drivers 535.43 to 535.86 give the newer one's entries 32 bytes instead of 24.
  std::optional<std::vector<nvml::ProcessInfo>> list(const nvml::ProcessQuery& newer,
                                                     const nvml::ProcessQuery& older) const {
    auto listed = query_list<nvml::ProcessInfo>(older, handle_);
    return listed ? listed : query_list<nvml::ProcessInfo>(newer, handle_);
  }

  Board board_;
  nvml::Device handle_;
  bool has_instant_power_;
};

}  // namespace

Knobs knobs_of(const Board& board) {
  Knobs knobs{.clock_delay_s = kClockDelayS};
  const nvml::Device handle = board.handle;
  for (const unsigned mem_mhz : query_list<unsigned>(nvml::memory_clocks, handle).value_or(std::vector<unsigned>{})) {
    auto clocks = query_list<unsigned>(nvml::core_clocks, handle, mem_mhz);
    if (!clocks || clocks->empty()) continue;
    std::sort(clocks->begin(), clocks->end());
    clocks->erase(std::unique(clocks->begin(), clocks->end()), clocks->end());
    knobs.core_mhz_by_mem[mem_mhz] = std::move(*clocks);
  }
  knobs.uses_application_clocks =
      board.architecture < nvml::kVolta && query<unsigned>(nvml::application_clock, handle, nvml::kClockGraphics);

  unsigned min_mw = 0;
  const auto max_mw = query<unsigned>(nvml::power_limit_range, handle, &min_mw);
  const auto set_mw = query<unsigned>(nvml::power_limit, handle);
  if (max_mw && set_mw) {
    const unsigned enforced_mw = query<unsigned>(nvml::enforced_power_limit, handle).value_or(*set_mw);
    knobs.power_limit = PowerLimit{min_mw / 1e3, *max_mw / 1e3, *set_mw / 1e3, enforced_mw / 1e3};
  }
  return knobs;
}

Gpu open_gpu(nvml::Device handle, unsigned index) {
  Gpu gpu{index, nvml::query_text(nvml::uuid, handle), nvml::query_text(nvml::name, handle), "nvidia",
          nvml::query_text(nvml::driver_version)};
  const unsigned architecture = query<unsigned>(nvml::architecture, handle).value_or(0);
  gpu.pci_vendor = kPciVendor;
  gpu.sensors = sensors_of(handle, architecture);
  gpu.device =
      std::make_shared<NvidiaDevice>(Board{handle, architecture, gpu.uuid, gpu.label()}, gpu.sensors.has_instant_power);
  return gpu;
}

}  // namespace wattune::nvidia
