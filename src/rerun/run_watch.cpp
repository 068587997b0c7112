#include "rerun/run_watch.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

// Opening a context on a GPU, as frameworks do on the first one, is over sooner.
constexpr int kLooksToShowUse = 6;

}  // namespace

RunWatch::RunWatch(const Best& best, Setting knobs, GpuHold& hold, const std::vector<Gpu>& visible)
    : knobs_(std::move(knobs)), hold_(hold) {
  for (const Gpu& gpu : visible) {
    if (std::ranges::count(hold.gpus(), gpu.uuid, &Gpu::uuid) > 0) {
      held_.push_back({gpu, SignatureBlocks(gpu.sensors), SettingWatch(best)});
    } else {
      others_.emplace_back(gpu, 0);
    }
  }
}

std::optional<Gpu> RunWatch::other_gpu_in_use(const Job& job) {
  for (auto& [gpu, looks] : others_) {
    looks = gpu.device->state().utilization >= GpuState::kWorkingUtilization ? looks + 1 : 0;
    if (looks < kLooksToShowUse) continue;
    looks = 0;
    const auto processes = gpu.device->processes().value_or(std::vector<GpuProcess>{});
    if (std::ranges::any_of(processes, [&](const GpuProcess& one) { return belongs_to(one.pid, job); })) return gpu;
  }
  return std::nullopt;
}

void RunWatch::look(const Job& job) {
  if (has_given_up_ || !hold_.is_intact()) return;
  if (const auto gpu = other_gpu_in_use(job)) {
    warn("the job uses {}, on which it was not tuned, so it goes on at the default setting", gpu->label());
    has_given_up_ = true;
    has_always_held_ = false;
    return hold_.set({});
  }
  for (Held& one : held_) {
    const auto block =
        one.blocks.add(monotonic_s(), one.gpu.device->state(), one.gpu.device->poll({.power = true}).power_w);
    if (!block) continue;
    // Until a search for locks has ended, the job still runs as found.
    if (is_held_ && hold_.status().survey_needs != SurveyNeed::nothing) {
      one.blocks.start_again();
      continue;
    }
    one.wants_setting = one.watch.see(*block, SignatureBlocks::kBlockS, is_held_);
  }
  if (is_held_ == std::ranges::all_of(held_, &Held::wants_setting)) return;
  is_held_ = !is_held_;
  if (std::exchange(has_always_held_, false)) {
    warn(
        "the job's power or memory use is not that of the job that was tuned, so it goes on at the default setting "
        "for as long as that lasts. If the job has changed, tune it again");
  }
  hold_.set(is_held_ ? knobs_ : Setting{});
  for (Held& one : held_) {
    one.blocks.start_again();
    one.wants_setting = is_held_;
  }
}

}  // namespace wattune
