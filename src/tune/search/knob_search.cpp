#include "tune/search/knob_search.hpp"

#include <algorithm>
#include <utility>

#include "tune/prior/physical_prior.hpp"
#include "tune/search/improvement.hpp"
#include "tune/search/other_workloads.hpp"

namespace wattune {
namespace {

// The physical curves together weigh as much as this many other workloads.
constexpr double kPhysicsInWorkloads = 4;

bool positive(std::optional<double> value) { return value && std::isfinite(*value) && *value > 0; }

// Fewer on a large grid, to bound the memory and the set-up time.
std::size_t curves_for(std::size_t settings) { return std::clamp<std::size_t>(300'000 / settings, 512, 2048); }

// From 0 at `from` to 1 at `to`, averaged over the knobs in which they differ.
double share_of_way(const OperatingPoint& from, const OperatingPoint& to, const OperatingPoint& point) {
  double sum = 0, knobs = 0;
  for (const auto knob : {&OperatingPoint::core, &OperatingPoint::memory, &OperatingPoint::cap}) {
    if (from.*knob == to.*knob) continue;
    sum += std::clamp((point.*knob - from.*knob) / (to.*knob - from.*knob), 0.0, 1.0);
    knobs += 1;
  }
  return knobs > 0 ? sum / knobs : 1;
}

}  // namespace

bool is_usable(const Measurement& measurement, const Goal& goal) {
  return measurement.ok() && positive(measurement.time_s) &&
         (goal.objective == Objective::time || positive(measurement.energy_j));
}

KnobSearch::KnobSearch(KnobProblem problem) : problem_(std::move(problem)) {
  std::vector<Setting> offered = std::exchange(problem_.candidates, {});
  offered.push_back(problem_.default_setting);
  for (Setting& setting : offered) {
    if (index_.emplace(setting, index_.size()).second) problem_.candidates.push_back(std::move(setting));
  }
  grid_ = knob_grid(problem_.candidates, index_.at(problem_.default_setting), std::nullopt);
}

void KnobSearch::expect_noise(Noise noise, double margin) {
  noise_ = noise;
  margin_ = margin;
}

bool KnobSearch::done() const {
  if (prior_.empty()) return tried_.contains(grid_.default_index);  // it failed, so there is nothing to compare with
  return tried_.size() >= std::min(problem_.budget, problem_.candidates.size());
}

std::optional<Setting> KnobSearch::ask() {
  if (done()) return std::nullopt;
  if (prior_.empty()) return problem_.default_setting;

  const Posterior posterior(grid_, prior_, evidence());
  const std::vector<Prospect> known = prospects(posterior);
  const double cost_to_beat = known.empty() ? 1 : 1 - known.front().gain;
  std::optional<std::size_t> best;
  double best_score = 0;
  for (std::size_t point = 0; point < grid_.points.size(); ++point) {
    if (tried_.contains(point)) continue;
    const Promise promise = promise_of(posterior.outcomes(point), problem_.goal, margin_, cost_to_beat);
    const double score = promise.improvement * chance_of_running(point);
    if (!best || score > best_score) best = point, best_score = score;
  }
  return problem_.candidates[best.value()];
}

void KnobSearch::tell(const Measurement& measurement) {
  const auto found = index_.find(measurement.setting);
  if (found == index_.end()) return;
  Tally& tally = tried_[found->second];
  if (!is_usable(measurement, problem_.goal)) {
    tally.failed = true;
    const bool stopped = measurement.status == Status::timeout || measurement.status == Status::cut_short;
    if (stopped && positive(measurement.wall_s)) tally.stopped_after_s = measurement.wall_s;
    return;
  }
  tally.runs += 1;
  tally.log_time += std::log(*measurement.time_s);
  if (positive(measurement.energy_j)) {
    tally.metered_runs += 1;
    tally.log_power += std::log(problem_.goal.energy_j(measurement) / *measurement.time_s);
  }
  if (found->second == grid_.default_index && prior_.empty()) draw_prior(measurement);
}

// Where a power limit starts to bind, and how much the host matters, depend on what the default draws.
void KnobSearch::draw_prior(const Measurement& at_default) {
  default_wall_s_ = positive(at_default.wall_s) ? *at_default.wall_s : *at_default.time_s;
  double host_share = 0;
  if (positive(at_default.energy_j)) {
    grid_ = knob_grid(problem_.candidates, grid_.default_index, power_per_gpu(at_default));
    host_share = 1 - *at_default.energy_j / problem_.goal.energy_j(at_default);
  }
  // Fitting other workloads takes time too, so they replace half of the draws.
  const std::size_t count = curves_for(grid_.points.size()) / (problem_.prior.empty() ? 1 : 2);
  prior_ = draw_physical_curves(grid_, host_share, count, problem_.seed);
  add_other_workloads(host_share);
}

// The physical curves always keep some weight, so they take over once the runs contradict the other workloads.
void KnobSearch::add_other_workloads(double host_share) {
  const KnobScale scale(problem_.candidates);
  std::vector<Curve> measured;
  std::size_t workloads = 0;
  for (const Recording& other : std::exchange(problem_.prior, {})) {
    const auto observations = observations_in(other, scale, grid_.points[grid_.default_index], host_share);
    if (observations.size() < 2) continue;
    for (Curve& curve : curves_through(observations, grid_, prior_, host_share, problem_.seed)) {
      curve.weight /= kPhysicsInWorkloads;
      measured.push_back(std::move(curve));
    }
    if (++workloads == kMostPriorWorkloads) break;
  }
  std::ranges::move(measured, std::back_inserter(prior_));
}

Evidence KnobSearch::evidence() const {
  const Tally& base = tried_.at(grid_.default_index);
  const double time_variance = noise_.time * noise_.time, power_variance = noise_.energy * noise_.energy;
  Evidence evidence;
  evidence.time.default_variance = time_variance / base.runs;
  evidence.power.default_variance = power_variance / std::max(1.0, base.metered_runs);
  for (const auto& [point, tally] : tried_) {
    if (point == grid_.default_index) continue;
    if (tally.runs > 0) {
      const double log_time = tally.log_time / tally.runs - base.log_time / base.runs;
      evidence.time.list.push_back({point, log_time, time_variance / tally.runs});
    } else if (tally.stopped_after_s) {
      evidence.time_at_least.push_back({point, std::log(*tally.stopped_after_s / default_wall_s_)});
    }
    if (tally.metered_runs > 0 && base.metered_runs > 0) {
      const double log_power = tally.log_power / tally.metered_runs - base.log_power / base.metered_runs;
      evidence.power.list.push_back({point, log_power, power_variance / tally.metered_runs});
    }
  }
  return evidence;
}

// What broke the job at one setting probably breaks it below, and stops doing so somewhere on the way to the default.
// A run that was only stopped is left to the posterior, as a bound on the time.
double KnobSearch::chance_of_running(std::size_t point) const {
  constexpr double kFluke = 0.02;
  const OperatingPoint& here = grid_.points[point];
  double chance = 1;
  for (const auto& [other, tally] : tried_) {
    const OperatingPoint& there = grid_.points[other];
    if (!tally.failed && there.core <= here.core && there.memory <= here.memory && there.cap <= here.cap) return 1;
    if (tally.failed && !tally.stopped_after_s) {
      chance *= std::max(kFluke, share_of_way(there, grid_.points[grid_.default_index], here));
    }
  }
  return chance;
}

std::vector<Prospect> KnobSearch::prospects() const {
  return prior_.empty() ? std::vector<Prospect>{} : prospects(Posterior(grid_, prior_, evidence()));
}

std::vector<Prospect> KnobSearch::prospects(const Posterior& posterior) const {
  std::vector<Prospect> result;
  for (const auto& [point, tally] : tried_) {
    if (point == grid_.default_index || tally.failed) continue;
    const std::vector<Outcome> outcomes = posterior.outcomes(point);
    double log_time = 0;
    for (const Outcome& outcome : outcomes) log_time += outcome.probability * outcome.time.mean;
    const Promise promise = promise_of(outcomes, problem_.goal, margin_, 1);
    result.push_back({problem_.candidates[point], std::expm1(log_time), promise.chance_allowed, promise.improvement});
  }
  std::ranges::stable_sort(result, std::greater{}, &Prospect::gain);
  return result;
}

}  // namespace wattune
