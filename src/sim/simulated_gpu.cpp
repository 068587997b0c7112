#include "sim/simulated_gpu.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace wattune {
namespace {

constexpr double kPowerPeriodS = 0.1, kTrafficPeriodS = 0.3, kRememberedS = 2.5, kSensorNoise = 0.015;

}  // namespace

Card CardModel::card(double lowest_share) const {
  std::vector<unsigned> clocks;
  for (unsigned mhz = kLowestMhz; mhz <= top_mhz; mhz += kClockStepMhz) clocks.push_back(mhz);
  return {Ladder(clocks, lowest_share), kPowerPeriodS + power_window_s, std::max(1.0, kPowerPeriodS + power_window_s)};
}

// As recorded on an H100, it is level near the top clock and below 57% of it.
double CardModel::idle_w_at(double mhz) const {
  if (sleeps_when_idle) return lowest_idle_w;
  const double way = std::clamp((mhz / top_mhz - 0.57) / 0.39, 0.0, 1.0);
  return std::lerp(lowest_idle_w, idle_w, way * way * (3 - 2 * way));
}

double CardModel::mhz_for(const WorkCurve& curve, double ceiling_mhz, double most_w) const {
  double mhz = ceiling_mhz;
  while (mhz > kLowestMhz && curve.at(mhz).power_w > std::min(most_w, limit_w)) mhz -= kClockStepMhz;
  return mhz;
}

SimulatedGpu::SimulatedGpu(const CardModel& model, std::uint64_t seed)
    : model_(model),
      random_(seed),
      wanted_{static_cast<double>(model.top_mhz), model.limit_w},
      limits_(wanted_),
      earlier_(wanted_) {}

void SimulatedGpu::change() {
  Limits limits = wanted_;
  if (ration_) {
    const double ceiling_mhz =
        CardModel::kClockStepMhz * std::floor(ration_->ceiling_mhz.value_or(INFINITY) / CardModel::kClockStepMhz);
    limits = {std::min(limits.ceiling_mhz, ceiling_mhz), std::min(limits.most_w, ration_->share_w)};
  }
  if (limits == limits_) return;
  earlier_ = in_force();
  limits_ = limits;
  set_at_s_ = now_s();
}

void SimulatedGpu::set_ceiling(double mhz) {
  wanted_.ceiling_mhz = mhz;
  change();
}

void SimulatedGpu::set_power_limit(std::optional<double> watts) {
  wanted_.most_w = std::max(model_.lowest_limit_w(), std::round(watts.value_or(model_.limit_w)));
  change();
}

void SimulatedGpu::set_ration(const Ration& ration) {
  ration_ = ration;
  change();
}

const WorkCurve::Point& SimulatedGpu::running(const WorkCurve& curve) {
  const bool is_same_work = std::exchange(curve_, &curve) == &curve;
  if (std::exchange(worked_under_, in_force()) != worked_under_ || !is_same_work) {
    reached_mhz_ = model_.mhz_for(curve, worked_under_.ceiling_mhz, worked_under_.most_w / leakage_);
    point_ = curve.at(reached_mhz_);
    point_.power_w *= leakage_;
  }
  return point_;
}

void SimulatedGpu::work(double seconds, const WorkCurve::Point& point) {
  const Sums& last = sums_.back();
  sums_.push_back({last.t_s + seconds, last.joules + seconds * point.power_w, last.busy + seconds * point.busy,
                   last.memory + seconds * point.memory, last.dram + seconds * point.dram});
  while (sums_[1].t_s < now_s() - kRememberedS) sums_.pop_front();
  is_idle_ = point.busy == 0;
}

void SimulatedGpu::spin(double seconds) {
  work(seconds, {.power_w = spinning_w(model_, ceiling_mhz())});
  curve_ = nullptr;
}

void SimulatedGpu::rest(double seconds) { work(seconds, {.power_w = model_.idle_w_at(ceiling_mhz()), .busy = 0}); }

double SimulatedGpu::mean_of(double Sums::*sum, double period_s, double window_s) const {
  const auto until = [&](double t_s) {
    const auto after = std::ranges::lower_bound(sums_, t_s, {}, &Sums::t_s);
    if (after == sums_.begin() || after == sums_.end()) return (after == sums_.end() ? sums_.back() : *after).*sum;
    const Sums& before = *(after - 1);
    return std::lerp(before.*sum, *after.*sum, (t_s - before.t_s) / (after->t_s - before.t_s));
  };
  const double updated_s = std::floor(now_s() / period_s) * period_s;
  return (until(updated_s) - until(updated_s - window_s)) / window_s;
}

GpuSignals SimulatedGpu::signals() {
  const auto percent = [&](double Sums::*sum) {
    return std::round(100 * mean_of(sum, model_.utilization_period_s, model_.utilization_period_s)) / 100;
  };
  const auto noisy = [&](double value) { return value * (1 + kSensorNoise * (2 * uniform_from(random_) - 1)); };
  const bool is_capped = !is_idle_ && curve_ != nullptr && reached_mhz_ < worked_under_.ceiling_mhz;
  // A card at its power limit hunts around the clock that it can afford.
  const double hunt_mhz = is_capped ? CardModel::kClockStepMhz * std::round(6 * uniform_from(random_) - 3) : 0;
  GpuSignals signals{{.utilization = percent(&Sums::busy),
                      .memory_utilization = percent(&Sums::memory),
                      .core_mhz = std::min(ceiling_mhz(), is_capped ? reached_mhz_ + hunt_mhz : ceiling_mhz()),
                      .idle = is_idle_},
                     noisy(mean_of(&Sums::joules, kPowerPeriodS, model_.power_window_s))};
  if (is_idle_ && model_.sleeps_when_idle) signals.state.core_mhz = CardModel::kLowestMhz;
  if (is_capped) signals.state.throttle_reasons = {kPowerCapReason};
  if (model_.has_dram_activity) signals.dram_activity = noisy(mean_of(&Sums::dram, kTrafficPeriodS, kTrafficPeriodS));
  // Like a meter, this adds up the readings, so it lags as they do.
  signals.drawn_j = read_j_ += signals.power_w.value() * (now_s() - std::exchange(read_at_s_, now_s()));
  signals.ration = ration_;
  return signals;
}

}  // namespace wattune
