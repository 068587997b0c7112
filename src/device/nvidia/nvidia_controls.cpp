#include "device/nvidia/nvidia_controls.hpp"

#include <unistd.h>

#include <cmath>
#include <set>

#include "device/knob_errors.hpp"

namespace wattune::nvidia {
namespace {

const nvml::Function<nvml::Device, unsigned, unsigned> set_core_lock{"nvmlDeviceSetGpuLockedClocks"};
const nvml::Function<nvml::Device> reset_core_lock{"nvmlDeviceResetGpuLockedClocks"};
const nvml::Function<nvml::Device, unsigned, unsigned> set_mem_lock{"nvmlDeviceSetMemoryLockedClocks"};
const nvml::Function<nvml::Device> reset_mem_lock{"nvmlDeviceResetMemoryLockedClocks"};
const nvml::Function<nvml::Device, unsigned, unsigned> set_application_clocks{"nvmlDeviceSetApplicationsClocks"};
const nvml::Function<nvml::Device> reset_application_clocks{"nvmlDeviceResetApplicationsClocks"};
const nvml::Function<nvml::Device, unsigned> set_power_limit{"nvmlDeviceSetPowerManagementLimit"};

// Journals store these names. The locks hold two clocks; application clocks hold the memory's and the core's; the power
// limit holds milliwatts. No numbers stand for the control's reset.
enum class Control { core_lock, mem_lock, application_clocks, power_limit };
constexpr Names<Control, 4> kControlNames{"a control", {"core_lock", "mem_lock", "application_clocks", "power_limit"}};

int call_driver(nvml::Device device, Control control, const ControlValue& value) {
  const auto set_or_reset = [&](const auto& set, const auto& reset) {
    return value.empty() ? reset(device) : set(device, value.at(0), value.at(1));
  };
  switch (control) {
    case Control::core_lock: return set_or_reset(set_core_lock, reset_core_lock);
    case Control::mem_lock: return set_or_reset(set_mem_lock, reset_mem_lock);
    case Control::application_clocks: return set_or_reset(set_application_clocks, reset_application_clocks);
    case Control::power_limit: break;
  }
  return set_power_limit(device, value.at(0));
}

class NvidiaControls : public Controls {
 public:
  explicit NvidiaControls(Board board) : board_(std::move(board)), knobs_(knobs_of(board_)) {
    if (knobs_.uses_application_clocks || knobs_.core_mhz_by_mem.empty())
      unsupported_ = {Control::core_lock, Control::mem_lock};
    if (!knobs_.power_limit) unsupported_.insert(Control::power_limit);
    const auto clocks = application_clocks();
    if (!clocks || knobs_.core_mhz_by_mem.empty()) unsupported_.insert(Control::application_clocks);
  }

  Snapshot plan(const Setting& setting, const Setting& ceiling) const override {
    Snapshot writes;
    std::optional<unsigned> application_core, application_mem;
    for (const auto& [knob, value] : setting) {
      const Control control = control_for(knob);
      const double number = std::get<double>(value);
      const auto mhz = static_cast<unsigned>(number);
      if (control == Control::application_clocks) {
        (knob == kCoreMhz ? application_core : application_mem) = mhz;
        continue;
      }
      // The core gets a range rather than one clock, so that the GPU can still slow down while it idles.
      writes[kControlNames.of(control)] =
          control == Control::power_limit ? ControlValue{static_cast<unsigned>(std::lround(number * 1e3))}
          : control == Control::mem_lock  ? ControlValue{mhz, mhz}
                                          : ControlValue{std::min(mhz, knobs_.clocks(kCoreMhz).at(0)), mhz};
    }
    if (application_core || application_mem) {
      const auto highest = [&](const char* knob, const std::vector<unsigned>& clocks) {
        return static_cast<unsigned>(std::min<double>(clocks.back(), number_in(ceiling, knob).value_or(INFINITY)));
      };
      const unsigned mem_mhz = application_mem.value_or(highest(kMemMhz, knobs_.clocks(kMemMhz)));
      writes[kControlNames.of(Control::application_clocks)] = {
          mem_mhz, application_core.value_or(highest(kCoreMhz, knobs_.core_mhz_by_mem.at(mem_mhz)))};
    }
    return writes;
  }

  void write(const std::string& name, const ControlValue& value) override {
    refuse_if_read_only();
    const Control control = kControlNames.parse(name);
    const int status = call_driver(board_.handle, control, value);
    if (status == nvml::kSuccess) return;
    constexpr Names<Control, 4> kPhrases{"", {"core clock", "memory clock", "application clocks", "power limit"}};
    const std::string message =
        fmt::format("cannot set the {} of {}: {}", kPhrases.of(control), board_.label, nvml::describe(status));
    if (status == nvml::kNoPermission) throw NotPermitted(message);
    if (!nvml::means_unsupported(status)) throw Error(Fault::device, message);
    unsupported_.insert(control);
    throw KnobUnsupported(message);
  }

  std::optional<std::string> unreadable_lock(std::string_view knob) const override {
    const Control control = control_for(knob);
    if ((control != Control::core_lock && control != Control::mem_lock) || !works(control)) return std::nullopt;
    return kControlNames.of(control);
  }

  void avoid(const std::string& name) override { unsupported_.insert(kControlNames.parse(name)); }
  void stop_avoiding() override { unsupported_.clear(); }

  Snapshot snapshot() const override {
    Snapshot now;
    if (const auto milliwatts = nvml::query<unsigned>(nvml::power_limit, board_.handle))
      now[kControlNames.of(Control::power_limit)] = {*milliwatts};
    if (const auto clocks = application_clocks()) now[kControlNames.of(Control::application_clocks)] = *clocks;
    return now;
  }

  Setting limits_in(const std::string& name, const ControlValue& value) const override {
    if (value.empty()) return {};
    const double first = value.front(), last = value.back();
    switch (kControlNames.parse(name)) {
      case Control::core_lock: return {{kCoreMhz, last}};
      case Control::mem_lock: return {{kMemMhz, last}};
      case Control::application_clocks: return {{kMemMhz, first}, {kCoreMhz, last}};
      case Control::power_limit: break;
    }
    return {{kPowerLimitW, first / 1e3}};
  }

  Availability availability(std::string_view knob) const override {
    const Control control = control_for(knob);
    if (!works(control)) return Availability::none;
    if (knob != kMemMhz) return Availability::usual;
    // On a GeForce a memory lock can also slow the crossbar. Application clocks would bring in a second way of
    // setting the core clock, and newer drivers drop them.
    const bool is_geforce = board_.label.find("GeForce") != std::string::npos;
    const bool mixes_controls = control == Control::application_clocks && control_for(kCoreMhz) != control;
    return is_geforce || mixes_controls ? Availability::on_request : Availability::usual;
  }

  void test_permission() override {
    std::array readable{Control::power_limit, Control::application_clocks};
    // An administrator may open application clocks to every user.
    if (knobs_.uses_application_clocks) std::swap(readable[0], readable[1]);
    const Snapshot now = snapshot();
    for (const Control control : readable) {
      const std::string name = kControlNames.of(control);
      try {
        if (now.contains(name) && works(control)) return write(name, now.at(name));
      } catch (const KnobUnsupported&) {
        continue;
      }
    }
    // Only clock locks are left, which have no harmless write and always need root.
    if (geteuid() != 0) throw NotPermitted("no permission to lock the clocks of " + board_.label);
  }

  std::string command_for(const std::string& name, const ControlValue& value) const override {
    constexpr Names<Control, 4> kSet{"", {"-lgc", "-lmc", "-ac", "-pl"}}, kReset{"", {"-rgc", "-rmc", "-rac", ""}};
    const Control control = kControlNames.parse(name);
    const std::string numbers = control == Control::power_limit ? number_text(value.at(0) / 1e3)
                                : value.empty()                 ? ""
                                                                : fmt::format("{},{}", value.at(0), value.at(1));
    return fmt::format("nvidia-smi -i {} {}", board_.uuid,
                       value.empty() ? kReset.of(control) : kSet.of(control) + " " + numbers);
  }

 private:
  bool works(Control control) const { return !unsupported_.contains(control); }

  Control control_for(std::string_view knob) const {
    if (knob == kPowerLimitW) return Control::power_limit;
    const Control lock = knob == kCoreMhz ? Control::core_lock : Control::mem_lock;
    return !works(lock) && works(Control::application_clocks) ? Control::application_clocks : lock;
  }

  // The default clocks read as the reset: setting even those would switch automatic boost off.
  std::optional<ControlValue> application_clocks() const {
    const auto pair_from = [&](const auto& function) -> std::optional<ControlValue> {
      const auto mem = nvml::query<unsigned>(function, board_.handle, nvml::kClockMemory);
      const auto core = nvml::query<unsigned>(function, board_.handle, nvml::kClockGraphics);
      if (!mem || !core) return std::nullopt;
      return ControlValue{*mem, *core};
    };
    auto clocks = pair_from(nvml::application_clock);
    if (clocks && clocks == pair_from(nvml::default_application_clock)) clocks->clear();
    return clocks;
  }

  Board board_;
  Knobs knobs_;
  std::set<Control> unsupported_;
};

}  // namespace

std::unique_ptr<Controls> controls_of(const Board& board) { return std::make_unique<NvidiaControls>(board); }

}  // namespace wattune::nvidia
