#include "meter/energy_window.hpp"

#include <algorithm>
#include <cmath>

#include "base/units.hpp"

namespace wattune {
namespace {

// Energy counters move about this often, whatever the power sensor does.
constexpr double kCounterPeriodS = 0.1;
constexpr double kCounterPatienceS = 0.4;
// How far the power next to the span may be from the reading that stands for it.
constexpr double kOutsidePowerDoubt = 0.1;
constexpr double kAgreement = 0.05;

}  // namespace

void CounterEnergy::add(const PowerPoll& poll, const Edges& edges) {
  if (!poll.counter_j || after_) return;
  // Until an update is seen, all that is known is that there was one within the last period.
  const double since_s = std::min(last_ ? poll.t_s - last_->t_s : kCounterPeriodS, kCounterPeriodS);
  if (!last_ || poll.counter_j != last_->counter_j) {
    const Update update{poll.t_s - since_s / 2, since_s / 2, *poll.counter_j};
    if (poll.t_s <= edges.start_s) {
      before_ = update;
    } else if (last_ && poll.counter_j < last_->counter_j) {
      went_backwards_ = true;
    } else if (poll.t_s - since_s >= edges.end_s) {
      after_ = update;
    }
  }
  last_ = poll;
}

Energy CounterEnergy::result(const Edges& edges) const {
  const double total_j = after_.value().joules - before_.value().joules;
  // Without power readings, the outside is anywhere between nothing and the mean.
  const double half_mean_w = total_j / (after_->t_s - before_->t_s) / 2;
  Energy energy{total_j, 0};
  const auto subtract = [&](std::optional<double> outside_w, double gap_s, double doubt_s) {
    const double watts = outside_w.value_or(half_mean_w);
    energy.joules -= watts * gap_s;
    energy.error_j += watts * (doubt_s + gap_s * (outside_w ? kOutsidePowerDoubt : 1));
    if (edges.amid_work) energy.error_j += gap_s * std::abs(watts - 2 * half_mean_w);
  };
  subtract(edges.before_w, edges.start_s - before_->t_s, before_->doubt_s);
  subtract(edges.after_w, after_->t_s - edges.end_s, after_->doubt_s);
  return energy;
}

void IntegratedEnergy::add(const PowerPoll& poll, const Edges& edges) {
  if (!poll.power_w) return;
  if (last_ && poll.t_s > edges.start_s) {
    const double step_s = poll.t_s - std::max(last_->t_s, edges.start_s);
    joules_ += step_s * (*poll.power_w + last_->power_w.value()) / 2;
    // A change happened somewhere between two polls, and somewhere in the part of a period that the sensor skips.
    const double unseen_s = timing_.lag_s > 0 ? 0 : std::max(0.0, timing_.period_s - timing_.window_s);
    const double doubt_j = std::abs(*poll.power_w - *last_->power_w) * (unseen_s + step_s) / 2;
    doubt_sum_j_ += doubt_j;
    doubt_squares_ += doubt_j * doubt_j;
  }
  last_ = poll;
}

std::optional<Energy> IntegratedEnergy::result(const Edges& edges) const {
  if (!edges.before_w || !edges.after_w) return std::nullopt;
  // A shorter span can fall wholly between the sensor's windows.
  if (edges.end_s - edges.start_s < 2 * timing_.period_s) return std::nullopt;
  const double outside_j =
      *edges.before_w * timing_.delay_s() + *edges.after_w * (last_.value().t_s - edges.end_s - timing_.delay_s());
  // The doubts are independent and uniform, so many of them add up to three deviations at most.
  const double error_j = std::min(doubt_sum_j_, std::sqrt(3 * doubt_squares_));
  const double mean_w = joules_ / (last_->t_s - edges.start_s);
  const double unsure_w = edges.amid_work ? std::abs(*edges.before_w - mean_w) + std::abs(*edges.after_w - mean_w) : 0;
  return Energy{joules_ - outside_j, error_j + unsure_w * timing_.delay_s() + kOutsidePowerDoubt * outside_j};
}

EnergyWindow::EnergyWindow(const Sensors& sensors, double start_s, bool amid_work)
    : sensors_(sensors), edges_{start_s, INFINITY, {}, {}, amid_work}, integral_(sensors.timing) {}

void EnergyWindow::add(const PowerPoll& poll) {
  if (settled()) return;
  now_s_ = poll.t_s;
  lost_ = lost_ || poll.lost;
  counter_.add(poll, edges_);
  integral_.add(poll, edges_);
  if (poll.power_w && poll.t_s <= edges_.start_s) edges_.before_w = poll.power_w;
  if (poll.power_w && poll.t_s >= edges_.end_s + sensors_.timing.memory_s()) edges_.after_w = poll.power_w;
}

bool EnergyWindow::settled() const {
  const double waited_s = now_s_ - edges_.end_s;
  const bool complete =
      (!sensors_.has_power || edges_.after_w) && (!sensors_.has_counter || counter_.has_update_after_end());
  return lost_ || (waited_s >= 0 && complete) || waited_s >= sensors_.timing.memory_s() + kCounterPatienceS;
}

void EnergyWindow::fill(GpuReading& reading) const {
  if (lost_ || (!sensors_.has_counter && !sensors_.has_power)) {
    reading.energy_note = lost_ ? "the GPU was lost during the run (see dmesg)" : "it has no power sensor";
    return;
  }
  const auto counted = counter_.is_sound() ? std::optional(counter_.result(edges_)) : std::nullopt;
  const auto integrated = integral_.result(edges_);
  auto energy = counted ? counted : integrated;
  if (!energy || energy->joules <= energy->error_j) {
    const bool silent = !energy && sensors_.has_power && !(edges_.before_w && edges_.after_w);
    reading.energy_note =
        silent
            ? "its sensor stopped answering"
            : fmt::format("the run is too short for a sensor that updates every {}; `measure --repeat 10s` resolves it",
                          duration_text(sensors_.timing.period_s));
    return;
  }
  if (counted) reading.counter_energy_j = counted->joules;
  if (integrated) reading.integrated_energy_j = integrated->joules;
  if (sensors_.has_counter && !counted)
    reading.energy_note = "its energy counter is stuck or was reset, so power was integrated";
  if (counted && integrated) {
    const double gap_j = std::abs(counted->joules - integrated->joules);
    if (gap_j > counted->error_j + integrated->error_j + kAgreement * counted->joules) {
      energy->error_j = gap_j;
      reading.energy_note = fmt::format("its energy counter ({}) and its integrated power ({}) disagree",
                                        energy_text(counted->joules), energy_text(integrated->joules));
    }
  }
  reading.energy_j = energy->joules;
  reading.energy_error_j = energy->error_j;
}

}  // namespace wattune
