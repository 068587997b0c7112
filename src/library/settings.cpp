#include "control/limits.hpp"
#include "library/in_process.hpp"
#include "workflow/calibrating.hpp"
#include "workflow/stored_best.hpp"

namespace wattune {

struct Hold::State {
  ProcessBound<GpuHold> hold;
};

Hold::Hold(const Setting& setting, const std::string& gpu, const Permission& permission)
    : state_(std::make_unique<State>()) {
  if (setting.empty()) return;
  const std::vector<Gpu> gpus = open_gpus(gpu).required().gpus;
  const Setting supported = supported_setting(gpus.front(), setting, {});
  auto hold = std::make_unique<GpuHold>(gpus, hold_options_for(permission));
  for (const Gpu& held : gpus) check_locks_at_rest(held, supported, permission.found);
  hold->set(supported);
  state_->hold.reset(std::move(hold));
}
Hold::Hold(Hold&&) noexcept = default;
Hold& Hold::operator=(Hold&&) noexcept = default;
Hold::~Hold() = default;

std::optional<Setting> stored_best(const std::string& name, const std::string& gpu) {
  const auto stored = find_stored_best(Store(), {name}, select_gpus(gpu).gpus);
  return stored ? std::optional(stored->best.changes) : std::nullopt;
}

}  // namespace wattune
