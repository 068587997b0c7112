#include "api/in_process.hpp"
#include "control/limits.hpp"
#include "rerun/open_gpus.hpp"
#include "rerun/stored_best.hpp"

namespace wattune {

struct Hold::State {
  ProcessBound<GpuHold> hold;
};

Hold::Hold(const Setting& setting, const std::string& gpu, const Permission& permission)
    : state_(std::make_unique<State>()) {
  if (setting.empty()) return;
  const Selection selection = open_gpus(gpu);
  const Setting supported = supported_setting(selection.required().gpus, setting);
  auto hold = std::make_unique<GpuHold>(selection, hold_options_for(permission));
  hold->survey_with_own_load(knobs_in(supported));
  hold->reach(supported_setting(hold->gpus(), supported, hold->status().ceiling));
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
