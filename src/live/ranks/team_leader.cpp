#include "live/ranks/team_leader.hpp"

#include <cmath>

#include "meter/meter.hpp"

namespace wattune {
namespace {

constexpr double kFewestTeamSteps = 3;
// A loop may begin with work on the CPU, so it gets this many looks, ever further apart.
constexpr int kMostPreparingWindows = 12;
// A plan has to reach every rank before its first step, so that step lies this much beyond the last plan's delay.
constexpr double kSpareLagS = 0.05, kSpareLagShare = 0.2, kLagMemory = 0.8;

}  // namespace

TeamPlan TeamLeader::plan_after(const TeamMessage& report, const std::optional<Measurement>& own, RankGpus& gpus) {
  const auto& [sums, no_plan, maxima] = report;
  const Setting before = plan_.setting.setting();
  step_s_ = own && maxima.is_disturbed == 0
                ? (sums.span_s / sums.holders - maxima.pause_s) / (plan_.close_step - plan_.open_step)
                : maxima.step_s;
  if (tuning_) {
    tuning_->observe(window_of(report, own.value()));
  } else if (own && sums.unready_holders == 0) {
    if (maxima.kind + maxima.kind_complement != TeamMaxima::kKinds)
      throw device_error("the job's machines differ in their GPUs, or in what may be set on them");
    const Window first = window_of(report, *own);
    Measurement as_found = first.run;
    for (GpuReading& gpu : as_found.gpus) gpu.core_mhz = maxima.core_mhz;
    tuning_.emplace(gpus.begin_tuning(as_found, prepared_s_));
    tuning_->observe(first);
  } else if (++preparing_windows_ > kMostPreparingWindows) {
    throw work_failed("the job did not keep a GPU busy on every machine");
  } else if (own) {
    prepared_s_ += sums.held_s / sums.holders;
  }

  plan_ = {.phase = static_cast<double>(Phase::baseline), .is_preparing = tuning_ ? 0.0 : 1.0};
  if (!tuning_) {
    schedule(maxima,
             preparing_windows_ > kMostPreparingWindows / 3
                 ? std::ldexp(maxima.shortest_span_s, preparing_windows_ - kMostPreparingWindows / 3)
                 : 0,
             0, false);
    return plan_;
  }
  plan_.phase = static_cast<double>(tuning_->plan().phase);
  plan_.setting = SettingNumbers::of(tuning_->setting());
  plan_.as_found = SettingNumbers::of(tuning_->as_found());
  plan_.safe = SettingNumbers::of(tuning_->safe_setting());
  plan_.show(tuning_->progress());
  const bool changes = tuning_->setting() != (before.empty() ? tuning_->as_found() : before);
  schedule(maxima, tuning_->plan().seconds, changes ? worst_slowdown_at(tuning_->setting(), tuning_->as_found()) : 0,
           changes);
  return plan_;
}

void TeamLeader::schedule(const TeamMaxima& maxima, double seconds, double worst_slowdown, bool changes) {
  const double step_s = std::max(step_s_, 1e-6);
  lag_steps_ = std::max(maxima.lag_steps, std::floor(kLagMemory * lag_steps_));
  plan_.change_step = maxima.step + lag_steps_ + std::floor(kSpareLagShare * lag_steps_ + kSpareLagS / step_s);
  plan_.open_step = plan_.change_step + (changes ? std::ceil(maxima.lead_in_s / step_s) : 0);
  plan_.close_step =
      plan_.open_step +
      std::ceil(std::max({kFewestTeamSteps, maxima.shortest_span_s / step_s, seconds / step_s / (1 + worst_slowdown)}));
}

// The job's step time, and the sum of all its GPUs' energy.
Window TeamLeader::window_of(const TeamMessage& report, Measurement own) {
  const auto& [sums, no_plan, maxima] = report;
  const double span_s = sums.span_s / sums.holders, share = sums.work > 0 ? 1 / sums.work : 1;
  const std::string model = own.gpus.empty() ? "" : own.gpus.front().name;
  Window window{static_cast<Phase>(plan_.phase), std::move(own), plan_.close_step - plan_.open_step};
  Measurement& run = window.run;
  scale_run(run, share);
  run.device = sums.gpus > 1 ? fmt::format("{} x {}", sums.gpus, model) : model;
  run.time_s = run.wall_s = share * span_s;
  run.power_w = sums.power_w;
  run.energy_j = share * span_s * sums.power_w;
  run.energy_error_j = share * span_s * sums.power_error_w;
  run.cpu_energy_j.reset();
  run.counters = {{"mem_util_pct", sums.memory_percent / sums.gpus}};
  if (window.phase == Phase::baseline && sums.working_shares > 0)
    run.counters.insert({{kLeastWorkingShare, 1 - maxima.slack}, {kMeanWorkingShare, sums.working_shares / sums.gpus}});
  run.status = maxima.has_missed_setting > 0 ? Status::failed : Status::ok;
  if (!run.ok()) run.detail = "a GPU did not run at the setting";

  const bool has_paused = pauses_.is_disturbed(maxima.pause_s > 0);
  window.disturbed = has_paused || maxima.is_disturbed > 0 || sums.work <= 0;
  // A pause is no work, and so earns no credit against the limit.
  const double idle_s = has_paused ? maxima.pause_s : 0;
  window.measured_s = std::max(step_s_, span_s - idle_s);
  window.held_s = std::max(step_s_, sums.held_s / sums.holders - idle_s);
  return window;
}

std::optional<Verdict> TeamLeader::finish() {
  if (!tuning_) return std::nullopt;
  tuning_->finish();
  return tuning_->progress().verdict;
}

}  // namespace wattune
