#include "live/record/watch_tally.hpp"

#include <algorithm>
#include <utility>

#include "live/record/advice.hpp"

namespace wattune {

void WatchTally::add(double t_s, std::span<const GpuSignals> gpus, double drawn_j, bool has_jumped) {
  const double joules = drawn_j - std::exchange(drawn_j_, drawn_j), share = 1 / static_cast<double>(gpus.size());
  TimelinePoint point{t_s};
  for (const GpuSignals& gpu : gpus) {
    if (gpu.state.core_mhz) point.core_mhz = point.core_mhz.value_or(0) + share * *gpu.state.core_mhz;
    if (!gpu.state.is_working()) continue;
    point.speed = speed_;
    if (has_jumped || !gpu.state.memory_utilization) continue;
    working_j_ += share * joules;
    memory_j_ += share * joules * *gpu.state.memory_utilization;
  }
  if (!gpus.empty() && gpus.front().ration) add_rations(gpus, t_s - record_.time_s);
  if (drawn_j > 0 && !has_jumped && t_s > record_.time_s) point.power_w = joules / (t_s - record_.time_s);
  timeline_.add(point, t_s - std::exchange(record_.time_s, t_s));
}

void WatchTally::add_rations(std::span<const GpuSignals> gpus, double seconds) {
  if (seconds <= 0) return;
  double share_w = 0;
  for (const GpuSignals& gpu : gpus) share_w += gpu.ration.value().share_w;
  rationed_s_ += seconds;
  BudgetFigures& budget = record_.budget;
  budget.budget_w = std::lerp(budget.budget_w.value_or(0), gpus.front().ration.value().budget_w, seconds / rationed_s_);
  budget.share_w = std::lerp(budget.share_w.value_or(0), share_w, seconds / rationed_s_);
}

void WatchTally::update(const LiveTuner& tuner, const CounterNames& names) {
  Achieved achieved = tuner.achieved();
  record_.saved_j = achieved.saved_j;
  record_.idle_saved_j = achieved.idle_saved_j;
  record_.slowdown = achieved.slowdown;
  if (record_.budget.budget_w) record_.budget.slowdown = achieved.budget_slowdown;
  record_.latencies = std::move(achieved.latencies);
  record_.server = std::move(achieved.server);
  evidence_.resize(tuner.rungs().size());
  speed_.reset();
  for (std::size_t gpu = 0; gpu < evidence_.size(); ++gpu) {
    evidence_[gpu] = evidence_for(tuner, gpu, names);
    // A job's last moments, after its counter has stopped, do not change what it was tuned by.
    if (evidence_[gpu].source >= record_.progress && !evidence_[gpu].detail.empty())
      std::tie(record_.progress, record_.progress_detail) = std::tie(evidence_[gpu].source, evidence_[gpu].detail);
    has_left_default_ = has_left_default_ || tuner.rungs()[gpu] != kDefaultRung;
    const WorkKind* kind = tuner.lane_of(gpu).kind();
    const Stay second{tuner.rungs()[gpu], 1};
    if (kind != nullptr && kind->witness_for(gpu) != nullptr)
      speed_ = std::min(speed_.value_or(1), 1 - kind->lost_s({&second, 1}).value);
  }
}

WatchRecord WatchTally::record(const std::string& why_untuned, bool with_timeline) const {
  WatchRecord record = record_;
  if (drawn_j_ > 0) record.energy_j = drawn_j_;
  if (with_timeline) record.timeline = timeline_.points();
  record.why_untuned = why_untuned;
  if (has_left_default_ || record.budget.slowdown.value_or(Estimate{}).high > 0) return record;
  record.saved_j = record.slowdown = Estimate{};
  if (!why_untuned.empty() && working_j_ > 0 && record.progress != ProgressSource::metrics) {
    if (const auto saving = likely_saving(memory_j_ / working_j_, record.goal))
      record.estimated_saving = saving->times(working_j_ / drawn_j_);
  }
  return record;
}

}  // namespace wattune
