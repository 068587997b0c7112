#include "device/amd/amd_device.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <mutex>

#include "base/text.hpp"
#include "device/amd/amd_controls.hpp"
#include "device/amd/suspension.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace wattune::amd {
namespace {

constexpr unsigned kPciVendor = 0x1002;
// The driver takes any clock, and these are as many as a search can tell apart.
constexpr unsigned kClockStepMhz = 10;
constexpr double kRangeDelayS = 0.05;
// The driver says nothing in plain text about throttling, so it is inferred from how near a limit the card runs.
constexpr double kNearCapShare = 0.93, kNearCriticalC = 3;
// A sharp power reading is the counter's rise over at least the first of these times, and at most the second.
constexpr double kShortestRiseS = 0.01, kLongestRiseS = 0.04;

// None of these timings has been measured by us. An MI200's power reading is known to lag by seconds.
Sensors sensors_of(const Board& board) {
  Sensors sensors{
      .has_power = power_file_of(board.dies.front()).has_value(), .timing = {0.05, 0.25, 0}, .utilization_lag_s = 0.5};
  // Elsewhere the counter is frozen or absurd.
  const bool trusts_counter = board.family != Family::radeon && board.family != Family::mi100;
  sensors.has_counter =
      trusts_counter && joules_in_metrics(read_small_file(board.dies.front().folder + "/gpu_metrics").value_or(""));
  const double plain_window_s = board.family == Family::mi200 ? 3 : sensors.timing.window_s;
  sensors.timing.window_s = plain_window_s;
  if (!sensors.has_counter) return sensors;
  sensors.has_instant_power = sensors.has_power;
  sensors.timing = {0.04, kLongestRiseS, 0};
  sensors.plain_window_s = plain_window_s;
  sensors.counter_period_s = 0.005;
  return sensors;
}

std::optional<double> scaled_number_in(const std::string& path, double unit) {
  const auto number = number_in_file(path);
  return number >= 0 && number < 1e12 ? std::optional(*number * unit) : std::nullopt;
}

class AmdDevice : public Device {
 public:
  AmdDevice(Board board, std::string sysfs, const Sensors& sensors)
      : board_(std::move(board)),
        sysfs_(std::move(sysfs)),
        power_file_(power_file_of(first()).value_or("")),
        has_counter_(sensors.has_counter) {
    for (const Node& node : board_.nodes) top_mhz_ = std::max<unsigned>(top_mhz_, node.top_mhz);
    if (!is_suspended(first())) AmdDevice::knobs();
  }

  PowerPoll poll(Reads reads) const override {
    PowerPoll result;
    if (reads.power || reads.instant) {
      errno = 0;
      if (const auto watts = scaled_number_in(power_file_, 1e-6); watts > 0) result.power_w = watts;
      result.lost = !result.power_w && !power_file_.empty() && (errno == ENODEV || errno == ENOENT);
      // Its sensor is off, and so is nearly all that the sensor covers.
      if (!result.power_w && !result.lost && is_suspended(first())) result.power_w = 0;
    }
    if (reads.instant) result.instant_w = has_counter_ ? counters_rise_w() : std::nullopt;
    if (reads.instant && !result.instant_w) result.instant_w = result.power_w;
    if (reads.counter && has_counter_) result.counter_j = counter_j();
    result.t_s = monotonic_s();
    return result;
  }

  // That of the busiest die.
  GpuState state() const override {
    if (is_suspended(first())) return {.utilization = 0, .memory_utilization = 0};
    GpuState state;
    const Die* busiest = &first();
    for (const Die& die : board_.dies) {
      const auto utilization = scaled_number_in(die.folder + "/gpu_busy_percent", 0.01);
      if (utilization > state.utilization) state.utilization = utilization, busiest = &die;
    }
    state.memory_utilization = scaled_number_in(busiest->folder + "/mem_busy_percent", 0.01);
    for (const auto& [name, mhz] : {std::pair{"/freq1_input", &state.core_mhz}, {"/freq2_input", &state.mem_mhz}}) {
      if (const auto hertz = scaled_number_in(busiest->hwmon + name, 1)) *mhz = static_cast<unsigned>(*hertz / 1e6);
    }
    state.temperature_c = temperature_c(*busiest, "input");
    const auto cap_w = power_limit_w(), critical_c = slowdown_temperature_c();
    if (cap_w && scaled_number_in(power_file_, 1e-6) >= kNearCapShare * *cap_w)
      state.throttle_reasons.emplace_back(kPowerCapReason);
    if (critical_c && state.temperature_c >= *critical_c - kNearCriticalC)
      state.throttle_reasons.emplace_back(kThermalReason);
    return state;
  }

  std::unique_ptr<UnitActivity> watch_units() const override { return nullptr; }

  Knobs knobs() const override {
    wake(first());
    Knobs knobs{.power_limit = power_cap_of(board_), .clock_delay_s = kRangeDelayS, .runs_below_its_ceiling = true};
    const auto range = settable_range(first());
    if (!range) return knobs;
    // The driver's own top is for overclocking, and the ceiling may be ours just now, so the highest one seen is kept.
    const unsigned top_mhz = top_mhz_ = std::max<unsigned>(top_mhz_, range->ceiling_mhz);
    std::vector<unsigned>& clocks =
        knobs.core_mhz_by_mem[top_level_mhz(text_in(first().folder + "/pp_dpm_mclk")).value_or(0)];
    for (unsigned mhz = (range->lowest_mhz.value_or(kUsualLowestMhz) / kClockStepMhz + 1) * kClockStepMhz;
         mhz < top_mhz; mhz += kClockStepMhz)
      clocks.push_back(mhz);
    clocks.push_back(top_mhz);
    return knobs;
  }

  std::optional<double> power_limit_w() const override {
    const auto watts = scaled_number_in(first().hwmon + "/power1_cap", 1e-6);
    return watts > 0 ? watts : std::nullopt;
  }

  std::optional<double> slowdown_temperature_c() const override { return temperature_c(first(), "crit"); }

  // Every process that has started ROCm is listed for all GPUs, but has queues only on those that it uses.
  std::optional<std::vector<GpuProcess>> processes() const override {
    const std::string folder = sysfs_ + "/class/kfd/kfd/proc/";
    if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored) || board_.nodes.empty())
      return std::nullopt;
    std::vector<GpuProcess> found;
    for (const std::string& name : list_folder(folder)) {
      const auto is_here = [&](const std::string& queue) {
        const std::string gpu_id = text_in(fmt::format("{}{}/queues/{}/gpuid", folder, name, queue));
        return !gpu_id.empty() && std::ranges::count(board_.nodes, gpu_id, &Node::gpu_id) > 0;
      };
      if (const auto pid = parse_number(name);
          pid > 0 && pid < 1e9 && std::ranges::any_of(list_folder(folder + name + "/queues"), is_here))
        found.push_back({static_cast<int>(*pid)});
    }
    return found;
  }

  std::string compute_file() const override { return "/dev/kfd"; }

  std::optional<std::string> partitioning() const override {
    const std::string mode = text_in(first().folder + "/current_compute_partition");
    if (board_.nodes.size() > board_.dies.size() || (mode.ends_with("PX") && mode != "SPX"))
      return "compute partitions";
    if (!board_.nodes.empty() && board_.nodes.size() < board_.dies.size())
      return "a scheduler that hides one of its two dies";
    return std::nullopt;
  }

  std::vector<DeviceNote> notes() const override {
    std::vector<DeviceNote> notes;
    std::string why_not;
    wake(first());
    if (!settable_range(first(), &why_not)) {
      const bool can_be_shown = board_.family == Family::radeon && why_not == kClockControlIsHidden;
      notes.push_back({"core clock", why_not + (power_cap_of(board_) ? ", so only its power cap is tuned" : ""),
                       can_be_shown
                           ? fmt::format("Boot with amdgpu.ppfeaturemask={:#x} to tune the clock, which saves more.",
                                         overdrive_mask())
                           : ""});
    }
    if (has_fixed_cap(board_)) notes.push_back({"power cap", "the driver lets nobody set it, as in a virtual machine"});
    if (board_.includes_cpu) notes.push_back({"energy", "its sensor covers the CPU cores on the same package too"});
    if (board_.dies.size() > 1)
      notes.push_back({"dies", "its two dies share one sensor, so they are measured and tuned as one GPU"});
    return notes;
  }

  std::unique_ptr<Controls> controls() const override { return controls_of(board_); }

  std::unique_ptr<Load> make_load(Load::Kind /*kind*/) const override {
    throw device_error("Wattune has no load of its own for AMD's GPUs. To heat one, name a command with --heat-with");
  }

 private:
  const Die& first() const { return board_.dies.front(); }

  std::optional<double> counter_j() const {
    return joules_in_metrics(read_small_file(first().folder + "/gpu_metrics").value_or(""));
  }

  // An MI300 has no sensor at the edge of its die, only the second one at its hottest spot.
  static std::optional<double> temperature_c(const Die& die, const char* which) {
    const auto edge_c = scaled_number_in(fmt::format("{}/temp1_{}", die.hwmon, which), 1e-3);
    return edge_c ? edge_c : scaled_number_in(fmt::format("{}/temp2_{}", die.hwmon, which), 1e-3);
  }

  // The mask in force, with the one bit added. Setting all bits would switch on features that are off for a reason.
  unsigned long overdrive_mask() const {
    constexpr unsigned long kUsualMask = 0xfff7bfff, kOverdriveBit = 0x4000;
    const std::string mask = text_in(sysfs_ + "/module/amdgpu/parameters/ppfeaturemask");
    return (mask.empty() ? kUsualMask : std::strtoul(mask.c_str(), nullptr, 0)) | kOverdriveBit;
  }

  std::optional<double> counters_rise_w() const {
    const std::lock_guard lock(mutex_);
    if (monotonic_s() - rise_start_.t_s > kLongestRiseS) {
      rise_start_ = {.t_s = monotonic_s(), .counter_j = counter_j()};
      sleep_for_s(kShortestRiseS);
    }
    if (const double now_s = monotonic_s(); now_s - rise_start_.t_s >= kShortestRiseS) {
      const auto joules = counter_j();
      const bool has_risen = rise_start_.counter_j && joules > rise_start_.counter_j;
      const auto watts =
          has_risen ? std::optional((*joules - *rise_start_.counter_j) / (now_s - rise_start_.t_s)) : std::nullopt;
      rise_start_ = {.t_s = now_s, .instant_w = watts, .counter_j = joules};
    }
    return rise_start_.instant_w;
  }

  Board board_;
  std::string sysfs_, power_file_;
  bool has_counter_;
  mutable std::atomic<unsigned> top_mhz_ = 0;
  mutable std::mutex mutex_;
  mutable PowerPoll rise_start_;
};

}  // namespace

Gpu open_gpu(const Board& board, const std::string& sysfs, unsigned index) {
  const std::string version = text_in(sysfs + "/module/amdgpu/version");
  Gpu gpu{index,
          board.uuid,
          board.name,
          "amd",
          "amdgpu " + (version.empty() ? "of Linux " + text_in("/proc/sys/kernel/osrelease") : version),
          sensors_of(board)};
  gpu.device = std::make_shared<AmdDevice>(board, sysfs, gpu.sensors);
  gpu.pci_vendor = kPciVendor;
  return gpu;
}

}  // namespace wattune::amd
