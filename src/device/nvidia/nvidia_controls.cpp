#include "device/nvidia/nvidia_controls.hpp"

#include "device/knob_errors.hpp"
#include "device/nvidia/nvml.hpp"

namespace wattune {
namespace {

using nvml::Device;
using nvml::Function;

const Function<Device, unsigned, unsigned> set_core_lock{"nvmlDeviceSetGpuLockedClocks"};
const Function<Device> reset_core_lock{"nvmlDeviceResetGpuLockedClocks"};
const Function<Device, unsigned, unsigned> set_mem_lock{"nvmlDeviceSetMemoryLockedClocks"};
const Function<Device> reset_mem_lock{"nvmlDeviceResetMemoryLockedClocks"};
const Function<Device, unsigned, unsigned> set_application_clocks{"nvmlDeviceSetApplicationsClocks"};
const Function<Device> reset_application_clocks{"nvmlDeviceResetApplicationsClocks"};
const Function<Device, unsigned> set_power_limit{"nvmlDeviceSetPowerManagementLimit"};

int call_driver(Device device, Control control, const std::vector<unsigned>& arguments) {
  const auto set_or_reset = [&](const auto& set, const auto& reset) {
    return arguments.empty() ? reset(device) : set(device, arguments.at(0), arguments.at(1));
  };
  switch (control) {
    case Control::core_lock: return set_or_reset(set_core_lock, reset_core_lock);
    case Control::mem_lock: return set_or_reset(set_mem_lock, reset_mem_lock);
    case Control::application_clocks: return set_or_reset(set_application_clocks, reset_application_clocks);
    case Control::power_limit: break;
  }
  return set_power_limit(device, arguments.at(0));
}

}  // namespace

void write_control(const Gpu& gpu, Control control, const std::vector<unsigned>& arguments) {
  refuse_if_read_only();
  const int status = call_driver(gpu.handle(), control, arguments);
  if (status == nvml::kSuccess) return;
  constexpr Names<Control, 4> kPhrases{"", {"core clock", "memory clock", "application clocks", "power limit"}};
  const std::string message =
      fmt::format("cannot set the {} of {}: {}", kPhrases.of(control), gpu.label(), nvml::describe(status));
  if (nvml::means_unsupported(status)) throw KnobUnsupported(message);
  if (status == nvml::kNoPermission) throw NotPermitted(message);
  throw Error(Fault::device, message);
}

}  // namespace wattune
