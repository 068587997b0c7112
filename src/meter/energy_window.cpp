#include "meter/energy_window.hpp"

#include <algorithm>
#include <cmath>

#include "base/units.hpp"

namespace wattune {
namespace {

using Counter = SensorHistory::Counter;

constexpr double kPatienceS = 0.5, kFreezeShowsS = 0.12;
// How far counter and integral may differ beyond their bounds: at the first comparison, and once they have agreed.
constexpr double kAgreement = 0.05, kLaterAgreement = 0.15;

// With a counter, the integral is its check and uses the harmless reading. Without one there is nothing to harm.
SensorTiming integral_timing(const Sensors& sensors) {
  return sensors.has_counter ? sensors.plain_timing() : sensors.timing;
}

}  // namespace

EnergyWindow::EnergyWindow(const Sensors& sensors, SensorHistory& history, double start_s,
                           std::optional<CounterEdge> start_edge)
    : sensors_(sensors),
      history_(&history),
      edges_{start_s, INFINITY, {}, {}, !start_edge},
      integral_(integral_timing(sensors)) {
  if (sensors.has_counter) start_edge_ = start_edge.value_or(CounterEdge(start_s));
}

void EnergyWindow::close(double end_s) {
  edges_.end_s = end_s;
  // At rest it waits, without reading, until an update has surely come that covers the end.
  if (sensors_.has_counter) end_edge_.emplace(end_s + (edges_.amid_work ? 0 : 1.02 * history_->period.seconds()));
}

double EnergyWindow::counter_due_s() const {
  double due_s = INFINITY;
  for (const auto& edge : {start_edge_, end_edge_}) {
    if (edge && !edge->is_done()) due_s = std::min(due_s, edge->not_before_s());
  }
  return due_s;
}

double EnergyWindow::instant_due_s() const {
  if (edges_.after_w || settled_ || !sensors_.has_power) return INFINITY;
  return std::max(edges_.end_s + sensors_.timing.memory_s(), end_edge_ ? end_edge_->not_before_s() : 0);
}

void EnergyWindow::add(const PowerPoll& poll, std::optional<double> impossible_w) {
  if (settled_) return;
  lost_ = lost_ || poll.lost;
  has_answered_ = has_answered_ || poll.power_w || poll.counter_j;
  impossible_w_ = std::max(impossible_w_, impossible_w);
  if (history_->power.is_frozen() && poll.t_s > edges_.start_s) frozen_w_ = poll.power_w;
  for (auto* edge : {&start_edge_, &end_edge_}) {
    if (*edge) (*edge)->add(poll, history_->period);
  }
  integral_.add(poll, edges_);
  const bool opens_amid_work = edges_.amid_work && !edges_.before_w && poll.t_s < edges_.end_s;
  if (poll.instant_w && (poll.t_s <= edges_.start_s || opens_amid_work)) edges_.before_w = poll.instant_w;
  if (poll.instant_w && poll.t_s >= edges_.end_s + sensors_.timing.memory_s()) edges_.after_w = poll.instant_w;
  settled_ = has_settled(poll.t_s);
}

bool EnergyWindow::has_settled(double now_s) const {
  const double waited_s = now_s - edges_.end_s;
  if (waited_s < 0) return false;
  if (lost_ || waited_s >= integral_timing(sensors_).memory_s() + kPatienceS) return true;
  if (std::isfinite(counter_due_s())) return false;
  if (!sensors_.has_power) return true;
  const auto counter = counted();
  const auto estimate = integral_.result(edges_);
  // A reading that has frozen shows itself a moment after it should have fallen.
  if (integral_.is_complete(edges_)) {
    return edges_.amid_work || history_->power.has_moved_since(edges_.end_s) ||
           waited_s > integral_timing(sensors_).memory_s() + kFreezeShowsS;
  }
  if (!edges_.after_w) return false;
  // A one-second average takes long to show the rest. That is waited for only if the counter is in doubt.
  if (!estimate) return true;
  if (!counter || history_->counter == Counter::disagrees) return false;
  if (history_->counter == Counter::agrees) return !disagree(*counter, *estimate);
  return std::abs(counter->joules - estimate->joules) <= counter->error_j + 2 * kAgreement * estimate->joules;
}

bool EnergyWindow::disagree(const Energy& counter, const Energy& integral) const {
  const double agreement = history_->counter == Counter::agrees ? kLaterAgreement : kAgreement;
  return std::abs(counter.joules - integral.joules) > counter.error_j + integral.error_j + agreement * integral.joules;
}

// Amid work, the updates just inside the span give its mean power, and nothing need be known of the outside.
std::optional<Energy> EnergyWindow::counted_from_inside() const {
  const CounterPeriod& period = history_->period;
  auto from = start_edge_.value().later(), to = end_edge_.value().earlier(period);
  if (!from || !to) return std::nullopt;
  const bool is_inside = to->t_s > from->t_s + period.seconds() / 2;
  if (!is_inside) from = start_edge_->earlier(period), to = end_edge_->later();
  const double mean_w = (to.value().joules - from.value().joules) / (to->t_s - from->t_s);
  const auto doubt_j = [&](double sliver_s, std::optional<double> edge_w) {
    // Outside the span, a reading says little about what the span itself drew.
    const double unsure_w = std::abs(edge_w.value_or(0) - mean_w) + (is_inside ? kOutsidePowerDoubt : 0.5) * mean_w;
    return std::abs(sliver_s) * unsure_w;
  };
  return Energy{mean_w * (edges_.end_s - edges_.start_s), mean_w * (from->doubt_s + to->doubt_s) +
                                                              doubt_j(from->t_s - edges_.start_s, edges_.before_w) +
                                                              doubt_j(edges_.end_s - to->t_s, edges_.after_w)};
}

std::optional<Energy> EnergyWindow::counted() const {
  if (!start_edge_ || !end_edge_) return std::nullopt;
  const CounterPeriod& period = history_->period;
  const auto from = start_edge_->later();
  auto to = end_edge_->earlier(period);
  if (!from || !to || end_edge_->later()->joules < from->joules) return std::nullopt;
  std::optional<Energy> energy;
  if (edges_.amid_work) {
    energy = counted_from_inside();
  } else {
    if (to->t_s + to->doubt_s < edges_.end_s) to = end_edge_->later();
    energy = {to->joules - from->joules, 0};
    // With no reading at all, the outside is anywhere between nothing and the mean.
    const double half_mean_w = energy->joules / (to->t_s - from->t_s) / 2;
    const auto subtract = [&](std::optional<double> outside_w, const CounterEdge& edge, double gap_s, double doubt_s) {
      if (!outside_w || frozen_w_) outside_w = edge.power_w(period);
      const double watts = outside_w.value_or(half_mean_w);
      energy->joules -= watts * gap_s;
      energy->error_j += watts * (doubt_s + std::abs(gap_s) * (outside_w ? kOutsidePowerDoubt : 1));
    };
    subtract(edges_.before_w, *start_edge_, edges_.start_s - from->t_s, from->doubt_s);
    subtract(edges_.after_w, *end_edge_, to->t_s - edges_.end_s, to->doubt_s);
  }
  if (!energy || !history_->power.is_possible((energy->joules - energy->error_j) / (edges_.end_s - edges_.start_s)))
    return std::nullopt;
  return energy;
}

std::string EnergyWindow::why_unknown() const {
  if (frozen_w_) return fmt::format("its power reading is frozen at {}", power_text(frozen_w_));
  if (impossible_w_)
    return fmt::format("its power sensor showed {}, which the board cannot draw", power_text(impossible_w_));
  if (!has_answered_) return "its sensor gave no reading, as on a card that is asleep";
  if (edges_.end_s - edges_.start_s >= 4 * sensors_.timing.memory_s()) return "its sensor stopped answering";
  return fmt::format("the run is too short for a sensor that updates every {}; `measure --repeat 10s` resolves it",
                     duration_text(sensors_.timing.period_s));
}

void EnergyWindow::fill(GpuReading& reading) {
  if (lost_ || (!sensors_.has_counter && !sensors_.has_power)) {
    reading.energy_note = lost_ ? "the GPU was lost during the run (see dmesg)" : "it has no power sensor";
    return;
  }
  const auto counter = counted();
  auto integral = frozen_w_ ? std::nullopt : integral_.result(edges_);
  const bool is_complete = integral_.is_complete(edges_);
  if (counter && integral) {
    const bool differ = is_complete && disagree(*counter, *integral);
    // A real sensor is never perfectly still, so one that never moves is the one at fault.
    if (differ && !history_->power.has_ever_moved()) {
      frozen_w_ = integral->joules / (edges_.end_s - edges_.start_s);
      integral.reset();
    } else if (differ || history_->counter == Counter::unchecked) {
      history_->counter = differ ? Counter::disagrees : Counter::agrees;
    }
  }
  if (!is_complete) integral.reset();
  const bool uses_counter = counter && !(integral && history_->counter == Counter::disagrees);
  const auto energy = uses_counter ? counted() : integral;
  if (!energy || energy->joules <= energy->error_j) {
    reading.energy_note = why_unknown();
    return;
  }
  reading.energy_j = energy->joules;
  reading.energy_error_j = energy->error_j;
  if (counter) reading.counter_energy_j = counter->joules;
  if (integral) reading.integrated_energy_j = integral->joules;
  if (frozen_w_ || impossible_w_) {
    reading.energy_note =
        why_unknown() + (uses_counter ? ", so only its energy counter was used" : "; that was left out");
  } else if (counter && !uses_counter) {
    reading.energy_note = fmt::format(
        "its energy counter ({}) and its integrated power ({}) disagree, so the power was used. A counter can lose "
        "energy when other programs read it, or cover a whole module with its CPU",
        energy_text(counter->joules), energy_text(integral->joules));
  } else if (sensors_.has_counter && !counter) {
    reading.energy_note = "its energy counter is stuck, was reset or gave an impossible value, so power was integrated";
  }
}

}  // namespace wattune
