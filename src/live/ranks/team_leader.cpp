#include "live/ranks/team_leader.hpp"

#include <cmath>

#include "base/error.hpp"

namespace wattune {
namespace {

// A plan has to reach every rank before its first step, so that step lies a little beyond the last plans' delay.
constexpr double kSpareLagShare = 0.2, kLagMemory = 0.8;

}  // namespace

TeamPlan TeamLeader::plan_after(const TeamMessage& report, double reported_s, const RankMachine& own) {
  const auto& [sums, no_plan, maxima] = report;
  if (!start_s_) start_s_ = reported_s;
  const double steps = maxima.step - std::exchange(reported_step_, maxima.step);
  const bool is_usual = tuner_ && sums.held_back == 0 && steps > 0;
  step_s_ = std::max(1e-6, is_usual ? (reported_s - reported_s_) / steps : maxima.step_s);
  lag_steps_ = std::max(maxima.lag_steps, std::floor(kLagMemory * lag_steps_));
  if (sums.unready_holders == 0 && maxima.kind + maxima.kind_complement != TeamMaxima::kCeiling)
    throw device_error("the job's machines differ in their GPUs, or in what may be set on them");
  if (!tuner_ && sums.unready_holders == 0) {
    traits_ = own.traits();
    tuner_.emplace(traits_.value().card, goal_, reported_s_);
  }
  if (!tuner_) {
    plan_.phase = static_cast<double>(Phase::baseline);
    reported_s_ = reported_s;
    schedule(maxima, 1);
    return plan_;
  }

  show_window(report, reported_s);
  if (plan_.work_kind != 0) tuner_->check_slack(maxima.has_slack_moved > 0);
  tuner_->end_window();
  follow_work_kind(maxima);
  const Lane& lane = tuner_->lanes().front();
  const double gpus = std::max(1.0, sums.gpus);
  tally_.update(*tuner_, {});
  const GpuSignals mean{{.utilization = sums.busy / gpus, .core_mhz = std::lround(maxima.most_mhz)}};
  if (sums.unready_holders == 0) tally_.add(reported_s - *start_s_, {&mean, 1}, sums.drawn_j, tally_.is_empty());
  rung_before_ = static_cast<Rung>(std::exchange(plan_.rung, static_cast<double>(tuner_->rungs().front())));
  plan_.safe_rung =
      static_cast<double>(tuner_->card().ladder.safe_rung(goal_.max_slowdown.value_or(0), lane.highest_mhz()));
  plan_.power_limit_w = tuner_->power_limit_w(0).value_or(0) / gpus;
  plan_.show(progress_of(*tuner_, goal_, sums.drawn_j, traits_.value().default_limit_w, gpus));
  schedule(maxima, tuner_->planned_s());
  return plan_;
}

// The steps cover whatever waiting there is within them, so all the time counts as work.
void TeamLeader::show_window(const TeamMessage& report, double reported_s) {
  const auto& [sums, no_plan, maxima] = report;
  const double start_s = std::exchange(reported_s_, reported_s), seconds = reported_s - start_s;
  const bool is_whole = sums.unready_holders == 0,
             is_doubtful = !is_whole || sums.held_back > 0 || maxima.is_out_of_step > 0;
  Glance glance{.t_s = start_s,
                .gpus = {{.working = 1, .is_unhindered = is_whole && maxima.is_hindered == 0}},
                .freedom = !is_whole                         ? Freedom::none
                           : maxima.takes_only_safe_step > 0 ? Freedom::safe_step
                                                             : Freedom::full,
                .is_doubtful = is_doubtful,
                .reaction_s = 2 * (lag_steps_ + 1) * step_s_};
  Glimpse& gpu = glance.gpus.front();
  if (is_whole) {
    gpu.mhz = maxima.most_mhz;
    gpu.power_w = sums.power_w;
    gpu.busy = sums.busy / sums.gpus;
    gpu.memory = sums.memory / sums.gpus;
  }
  const auto rung = static_cast<Rung>(plan_.rung);
  const double carried = sums.carried / sums.holders, held_back = sums.held_back / sums.holders;
  // A rank that heard the plan late may have stayed at the one before for any time.
  const Rung lower = std::max(rung, rung_before_);
  for (const auto& [share, order] : {std::pair{carried, is_doubtful ? lower : rung_before_},
                                     {held_back, std::min(lower, static_cast<Rung>(plan_.safe_rung))},
                                     {1 - carried - held_back, is_doubtful ? lower : rung}}) {
    glance.t_s = std::min(reported_s, glance.t_s + share * seconds);
    if (share <= 0) continue;
    if (glance.t_s > reported_s - 1e-6)
      glance.marks = {{{}, glance.t_s, is_doubtful ? std::nullopt : std::optional(sums.work)}};
    gpu.order = gpu.rung = order;
    if (traits_.value().goes_by_reached_clock && gpu.mhz && order != kDefaultRung)
      gpu.rung = tuner_->card().ladder.nearest(*gpu.mhz);
    gpu.joules = share * seconds * sums.power_w;
    tuner_->see(glance);
  }
}

void TeamLeader::follow_work_kind(const TeamMaxima& maxima) {
  const WorkKind* kind = tuner_.value().lanes().front().kind();
  if (kind != nullptr && kind->id() > newest_kind_) {
    newest_kind_ = kind->id();
    const Signature least{TeamMaxima::kCeiling - maxima.least_power_w, TeamMaxima::kCeiling - maxima.least_memory};
    // One power limit serves all the GPUs.
    if (!traits_.value().default_limit_w)
      tuner_->use_slack(working_share(least, {maxima.most_power_w, maxima.most_memory}));
  }
  const SlackMap slack = kind != nullptr ? kind->slack() : SlackMap{};
  plan_.work_kind = kind != nullptr ? static_cast<double>(kind->id()) : 0;
  plan_.least_share = slack.least_share;
  plan_.small_step = static_cast<double>(slack.small_step);
  plan_.most_power_w = maxima.most_power_w;
  plan_.most_memory = maxima.most_memory;
}

void TeamLeader::schedule(const TeamMaxima& maxima, double seconds) {
  plan_.change_step = maxima.step + lag_steps_ + std::floor(kSpareLagShare * lag_steps_ + kTickS / step_s_);
  plan_.report_step = plan_.change_step + std::ceil(seconds / step_s_);
}

}  // namespace wattune
