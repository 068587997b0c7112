#include "live/machine/gpu_use.hpp"

#include <algorithm>

namespace wattune {
namespace {

constexpr double kLongRestS = 5, kLongestLookGapS = 1;
constexpr double kShortestListIntervalS = 0.25, kLongestListIntervalS = 3, kListIntervalShare = 0.1;

}  // namespace

GpuUseWatch::GpuUseWatch(const Meter& meter) : meter_(meter), times_(meter.gpus().size()) {
  for (const Gpu& gpu : meter.gpus()) uses_.push_back({gpu});
}

const std::vector<GpuUse>& GpuUseWatch::look(double now_s) {
  const double passed_s = std::min(kLongestLookGapS, now_s - std::exchange(last_s_, now_s).value_or(now_s));
  std::vector<GpuGlance> glances = meter_.glances();
  for (std::size_t i = 0; i < uses_.size(); ++i) {
    GpuUse& use = uses_[i];
    Times& times = times_[i];
    use.glance = std::move(glances[i]);
    use.has_rested = use.has_rested || now_s > times.worked_at_s + kLongRestS;
    if (!use.glance.state.is_working()) continue;
    const bool has_rested = std::exchange(use.has_rested, false);
    use.worked_s += passed_s;
    times.worked_at_s = now_s;
    if (now_s < times.next_list_s) continue;
    times.next_list_s =
        now_s + std::clamp(kListIntervalShare * use.worked_s, kShortestListIntervalS, kLongestListIntervalS);
    auto listed = use.gpu.device->processes().value_or(std::vector<GpuProcess>{});
    const bool is_same = std::ranges::equal(listed, use.processes, {}, &GpuProcess::pid, &GpuProcess::pid);
    if (use.lists == 0 || !is_same) ++use.lists;
    if (has_rested && (!is_same || listed.empty())) use.worked_s = passed_s;
    use.processes = std::move(listed);
  }
  return uses_;
}

}  // namespace wattune
