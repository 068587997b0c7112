#include "control/power_caps.hpp"

#include <cmath>

#include "base/json.hpp"
#include "base/log.hpp"
#include "control/limits.hpp"
#include "control/recovery.hpp"
#include "device/knob_errors.hpp"

namespace wattune {

PowerCaps::PowerCaps(const Selection& selection, const HoldOptions& options)
    : gpus_(selection.gpus),
      hold_(std::make_unique<GpuHold>(selection, options)),
      guardian_(*options.kept_guardian),
      caps_(gpus_.size()) {
  // A budget for only some of the GPUs would be no budget.
  hold_->keep_only(gpus_);
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    const HoldStatus status = ask("status", gpu);
    const auto limit = gpus_[gpu].device->knobs().power_limit;
    if (!limit)
      throw KnobUnsupported(gpus_[gpu].label() + " has no power limit, so nothing could keep it within a budget");
    const double found_w = number_in(status.ceiling, kPowerLimitW).value_or(limit->set_w);
    const bool can_set_limit = status.knobs.at(kPowerLimitW) != Availability::none;
    ranges_.push_back({can_set_limit ? std::min(found_w, std::ceil(limit->min_w)) : found_w, found_w,
                       status.knobs.at(kCoreMhz) == Availability::usual});
  }
  hold_->say_how_to_undo({kPowerLimitW});
}

PowerCaps::~PowerCaps() {
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    try {
      is_intact() ? void(ask("uncap", gpu)) : recover_gpus_in_passing();
    } catch (const std::exception& error) {
      warn("{}\n`wattune restore` tries again.", error.what());
    }
  }
}

HoldStatus PowerCaps::ask(const char* op, std::size_t gpu, const Setting& cap) {
  HoldStatus status = guardian_->request({{"op", op}, {"uuid", gpus_[gpu].uuid}, {"setting", cap}});
  for (const std::string& notice : status.notices) note("{}", notice);
  return status;
}

void PowerCaps::survey_clocks() { hold_->survey_with_own_load(clocks_to_tune(*hold_)); }

void PowerCaps::set(const std::vector<Setting>& caps) {
  for (const bool raises : {false, true}) {
    for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
      Setting cap = caps[gpu];
      if (cap == caps_[gpu] || (!raises && !caps_[gpu].empty() && cap.at(kPowerLimitW) > caps_[gpu].at(kPowerLimitW)))
        continue;
      if (ranges_[gpu].lowest_w == ranges_[gpu].found_w) cap.erase(kPowerLimitW);
      caps_[gpu].clear();
      if (!ranges_[gpu].can_set_clock) cap.erase(kCoreMhz);
      try {
        ask("cap", gpu, cap);
      } catch (const KnobUnsupported&) {
        // That a clock cannot be set may show only when it is tried.
        if (cap.erase(kCoreMhz) == 0) throw;
        ranges_[gpu].can_set_clock = false;
        ask("cap", gpu, cap);
      }
      caps_[gpu] = caps[gpu];
    }
  }
}

void PowerCaps::check() {
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    const HoldStatus status = ask("status", gpu);
    if (caps_[gpu].contains(kCoreMhz) && status.knobs.at(kCoreMhz) == Availability::none)
      ranges_[gpu].can_set_clock = false;
    const auto limit_w = number_in(status.applied, kPowerLimitW);
    if (caps_[gpu].empty() || limit_w.value_or(ranges_[gpu].found_w) <= number_in(caps_[gpu], kPowerLimitW)) continue;
    caps_[gpu].clear();
    throw device_error("the power limit of {} is not in force", gpus_[gpu].label());
  }
}

}  // namespace wattune
