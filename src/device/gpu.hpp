#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/sensor_timing.hpp"

namespace wattune {

struct Sensors {
  bool has_counter = false;
  bool has_power = false;
  bool has_instant_field = false;
  SensorTiming timing;
  bool calibrated = false;  // or else the timing is that usual for its architecture
};

struct PowerPoll {
  double t_s = 0;  // on the monotonic clock
  std::optional<double> counter_j;
  std::optional<double> power_w;
  bool lost = false;
};

struct GpuState {
  std::optional<double> utilization;  // a fraction
  std::optional<double> memory_utilization;
  std::optional<unsigned> core_mhz;
  std::optional<unsigned> mem_mhz;
  std::optional<double> temperature_c;
  std::vector<std::string> throttle_reasons;
};

// The throttle reason that a clock lock or an application clock causes, unlike those forced by power or heat.
inline constexpr const char* kClockSettingReason = "clock_setting";

struct ClockPair {
  unsigned mem_mhz = 0;
  unsigned core_mhz = 0;
  bool operator==(const ClockPair&) const = default;
};

struct PowerLimit {
  double min_w = 0;
  double max_w = 0;
  double set_w = 0;
  double enforced_w = 0;
};

struct Knobs {
  // The core clocks at each memory clock, ascending.
  std::map<unsigned, std::vector<unsigned>> core_mhz_by_mem;
  std::optional<ClockPair> application_clocks;
  std::optional<ClockPair> default_application_clocks;
  // True on cards that have no clock locks.
  bool uses_application_clocks = false;
  std::optional<PowerLimit> power_limit;
};

// Reads one GPU. Nothing here changes it: that code exists only in the guardian.
class Gpu {
 public:
  Gpu(void* handle, unsigned position);

  std::string label() const;  // "GPU 0 (NVIDIA H100)"
  PowerPoll poll() const;
  GpuState state() const;
  std::optional<double> slowdown_temperature_c() const;
  Knobs knobs() const;
  std::vector<unsigned> compute_processes() const;
  bool is_split_by_mig() const;
  void* handle() const { return handle_; }

  unsigned index;  // nvidia-smi's
  std::string uuid;
  std::string name;
  Sensors sensors;

 private:
  void* handle_;
  unsigned architecture_ = 0;
};

// After this long, none of their power readings shows what went before.
double sensor_memory_s(const std::vector<Gpu>& gpus);

struct Inventory {
  std::vector<Gpu> gpus;
  std::string driver;
  std::string why_none;
};

// Every GPU that this process can reach, looked up once.
const Inventory& inventory();

// The UUID of the GPU that a MIG instance is part of.
std::optional<std::string> parent_of_mig_instance(const std::string& identifier);

}  // namespace wattune
