#include "tune/search/knob_search.hpp"

#include <algorithm>
#include <utility>

#include "tune/prior/physical_prior.hpp"
#include "tune/search/improvement.hpp"
#include "tune/search/other_workloads.hpp"
#include "tune/taken_run.hpp"

namespace wattune {
namespace {

// The physical curves together weigh as much as this many other workloads.
constexpr double kPhysicsInWorkloads = 4;
// A trial that is expected to gain less than this is better spent far from the others, where the prior may be wrong.
constexpr double kWorthATrial = 0.005;
constexpr double kFarShare = 0.12;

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
  if (noise.time != noise_.time || noise.energy != noise_.energy || margin != margin_) scores_.clear();
  noise_ = noise;
  margin_ = margin;
}

Promise KnobSearch::promise_at(const Posterior& posterior, std::size_t point, double cost_to_beat) const {
  Goal goal = problem_.goal;
  // In a live measurement, the clock's own bound needs neither a margin nor evidence.
  const auto bound = clock_bound(problem_.candidates[point], problem_.default_setting);
  if (noise_.time > 0 && bound && goal.allows(*bound)) goal.max_slowdown.reset();
  return promise_of(posterior.outcomes(point), goal, margin_, cost_to_beat);
}

const std::vector<double>& KnobSearch::scores() {
  if (!scores_.empty()) return scores_;
  const Posterior posterior(grid_, prior_, evidence());
  double best_gain = 0;
  for (const auto& [point, tally] : tried_) {
    if (point != grid_.default_index && !tally.failed)
      best_gain = std::max(best_gain, promise_at(posterior, point, 1).improvement);
  }
  for (std::size_t point = 0; point < grid_.points.size(); ++point) {
    scores_.push_back(tried_.contains(point)
                          ? -1
                          : promise_at(posterior, point, 1 - best_gain).improvement * chance_of_running(point));
  }
  return scores_;
}

double KnobSearch::distance_from_tried(std::size_t point) const {
  const OperatingPoint& here = grid_.points[point];
  double nearest = INFINITY;
  for (const auto& [other, tally] : tried_) {
    const OperatingPoint& there = grid_.points[other];
    const double cap_apart = here.cap == there.cap ? 0 : std::abs(here.cap - there.cap);
    nearest = std::min(nearest,
                       std::max({std::abs(here.core - there.core), std::abs(here.memory - there.memory), cap_apart}));
  }
  return nearest;
}

std::optional<Setting> KnobSearch::ask() {
  // If the default has failed, there is nothing to compare with.
  if (prior_.empty())
    return tried_.contains(grid_.default_index) ? std::nullopt : std::optional(problem_.default_setting);
  if (tried_.size() >= std::min(problem_.budget, problem_.candidates.size())) return std::nullopt;

  const std::vector<double>& score = scores();
  const auto best_where = [&](const auto& is_eligible) {
    std::optional<std::size_t> best;
    for (std::size_t point = 0; point < score.size(); ++point) {
      if (!tried_.contains(point) && (!best || score[point] > score[*best]) && is_eligible(point)) best = point;
    }
    return best;
  };
  std::size_t best = best_where([](std::size_t) { return true; }).value();
  if (score[best] < kWorthATrial) {
    if (problem_.stops_early) return std::nullopt;
    const bool went_far = far_trial_ && tried_.contains(*far_trial_);
    const auto far = best_where([&](std::size_t point) { return distance_from_tried(point) >= kFarShare; });
    // A mean gain just under the threshold leaves a fair chance of one above it.
    const bool is_spent = score[best] < kWorthATrial / 2;
    if (far && is_spent && !went_far && tried_.size() + 1 == problem_.budget && tried_.size() > 3)
      far_trial_ = best = *far;
  }
  return problem_.candidates[best];
}

std::vector<Setting> KnobSearch::propose(std::size_t /*most*/) {
  const auto setting = ask();
  return setting ? std::vector{*setting} : std::vector<Setting>{};
}

void KnobSearch::tell(const Measurement& measurement) {
  const auto found = index_.find(measurement.setting);
  if (found == index_.end()) return;
  scores_.clear();
  Tally& tally = tried_[found->second];
  if (!is_usable(measurement, problem_.goal)) {
    tally.failed = true;
    const bool stopped = measurement.status == Status::timeout || measurement.status == Status::cut_short;
    if (stopped && positive(measurement.wall_s)) tally.stopped_after_s = measurement.wall_s;
    return;
  }
  ++tally.runs;
  tally.log_time += std::log(*measurement.time_s);
  if (positive(measurement.energy_j)) {
    ++tally.metered_runs;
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
  if (prior_.empty()) return {};
  const Posterior posterior(grid_, prior_, evidence());
  std::vector<Prospect> result;
  for (std::size_t point = 0; point < grid_.points.size(); ++point) {
    const bool was_tried = tried_.contains(point);
    if (point == grid_.default_index || (was_tried && tried_.at(point).failed)) continue;
    double log_time = 0;
    for (const Outcome& outcome : posterior.outcomes(point)) {
      log_time += outcome.probability * outcome.time.mean;
    }
    const Promise promise = promise_at(posterior, point, 1);
    result.push_back({problem_.candidates[point], std::expm1(log_time), promise.chance_allowed,
                      promise.improvement * chance_of_running(point), was_tried});
  }
  std::ranges::stable_sort(result, std::greater{}, &Prospect::gain);
  return result;
}

}  // namespace wattune
