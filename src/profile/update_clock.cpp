#include "profile/update_clock.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "base/sensor_timing.hpp"
#include "base/statistics.hpp"

namespace wattune {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
constexpr std::size_t kFewestChanges = 6, kEnoughChanges = 2 * kFewestChanges;

double typical_poll_s(std::span<const PowerSample> samples) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < samples.size(); ++i)
    if (samples[i].t_s > samples[i - 1].t_s) steps.push_back(samples[i].t_s - samples[i - 1].t_s);
  return median(steps);
}

// Halfway between two polls that differ. A change during a stall says little about the clock.
std::vector<double> change_times(std::span<const PowerSample> samples, double poll_s) {
  std::vector<double> times;
  for (std::size_t i = 1; i < samples.size(); ++i)
    if (samples[i].power_w != samples[i - 1].power_w && samples[i].t_s - samples[i - 1].t_s < 2.5 * poll_s)
      times.push_back((samples[i].t_s + samples[i - 1].t_s) / 2);
  return times;
}

// So many changes need as many updates.
double longest_possible_period_s(const std::vector<double>& changes, double poll_s) {
  double longest_s = changes.back() - changes.front() + poll_s;
  for (std::size_t count = 1; count <= 16 && count < changes.size(); count *= 2) {
    std::vector<double> spans;
    for (std::size_t i = count; i < changes.size(); ++i) spans.push_back(changes[i] - changes[i - count]);
    longest_s = std::min(longest_s, (quantile(spans, 0.1) + 1.5 * poll_s) / count);
  }
  return longest_s;
}

// 1 when every span is a whole number of ticks at this rate, and about 0 when they bear no relation to it.
double agreement_with(double hz, const std::vector<double>& spans) {
  double agreement = 0;
  for (const double span_s : spans) agreement += std::cos(kTurn * hz * span_s) / spans.size();
  return agreement;
}

// The longest period of which the spans between nearby changes are multiples.
std::optional<double> rough_period_s(const std::vector<double>& changes, double poll_s) {
  if (changes.size() < kFewestChanges) return {};
  const double longest_s = longest_possible_period_s(changes, poll_s), reach_s = 16 * longest_s;
  std::vector<double> spans;
  for (std::size_t i = 0; i < changes.size(); i += 1 + changes.size() / 800)
    for (std::size_t j = i + 1; j < changes.size() && changes[j] - changes[i] < reach_s; ++j)
      spans.push_back(changes[j] - changes[i]);
  if (spans.size() < kFewestChanges) return {};

  std::optional<double> best;
  double best_agreement = 0;
  const double highest_hz = std::min(1 / (1.15 * poll_s), 12 / longest_s);
  for (double hz = 0.97 / longest_s; hz < highest_hz && (!best || hz * *best < 1.2); hz += 1 / (12 * reach_s)) {
    const double agreement = agreement_with(hz, spans);
    // Polling blurs each change, so even the true period agrees only this far.
    const double blur = std::numbers::pi * hz * poll_s, attainable = std::pow(std::sin(blur) / blur, 2);
    if (agreement > std::max({best_agreement, 0.45 * attainable, 1.5 / std::sqrt(spans.size())}))
      best = 1 / hz, best_agreement = agreement;
  }
  return best;
}

// Readings that seldom change fit many periods by chance, so they overrule the expected one only by contradicting it.
bool changes_allow(double expected_s, double found_s, const std::vector<double>& changes) {
  const bool plenty =
      changes.size() >= kEnoughChanges && 2 * changes.size() * found_s > changes.back() - changes.front();
  const bool is_multiple = std::abs(std::remainder(found_s, expected_s)) < 0.01 * found_s && found_s < 6 * expected_s;
  if (plenty || is_multiple) return false;
  std::vector<double> spans;
  for (std::size_t i = 1; i < changes.size(); ++i)
    if (const double span_s = changes[i] - changes[i - 1]; span_s / expected_s < 40) spans.push_back(span_s);
  return agreement_with(1 / expected_s, spans) > 0.8;
}

struct Tick {
  double number = 0, t_s = 0;
};

// Each change takes the clock's phase from its neighbours, which averages the polling out and follows drift.
std::vector<Tick> ticks_at_changes(const std::vector<double>& changes, double period_s, double reach_s) {
  std::vector<std::complex<double>> sums{0};
  for (const double t_s : changes) sums.push_back(sums.back() + std::polar(1.0, kTurn * t_s / period_s));
  std::vector<Tick> ticks;
  std::size_t first = 0, last = 0;
  double phase = 0;
  for (const double t_s : changes) {
    while (changes[first] < t_s - reach_s) ++first;
    while (last < changes.size() && changes[last] <= t_s + reach_s) ++last;
    phase += std::remainder(std::arg(sums[last] - sums[first]) / kTurn - phase, 1.0);
    const double number = std::round(t_s / period_s - phase);
    if (ticks.empty() || number > ticks.back().number) ticks.push_back({number, (number + phase) * period_s});
  }
  return ticks;
}

// Long silences are left out: their ticks may be miscounted.
double mean_period_s(const std::vector<Tick>& ticks, double period_s) {
  double count = 0, span_s = 0;
  for (std::size_t i = 1; i < ticks.size(); ++i)
    if (const double step = ticks[i].number - ticks[i - 1].number; step <= 40)
      count += step, span_s += ticks[i].t_s - ticks[i - 1].t_s;
  return count > 0 ? span_s / count : period_s;
}

// `next` is the first known tick after `t_s`.
Tick tick_before(double t_s, const std::vector<Tick>& ticks, std::size_t next, double period_s) {
  const Tick& known = ticks[next > 0 ? next - 1 : 0];
  if (next > 0 && next < ticks.size()) period_s = (ticks[next].t_s - known.t_s) / (ticks[next].number - known.number);
  const double since = std::floor((t_s - known.t_s) / period_s);
  return {known.number + since, known.t_s + since * period_s};
}

// The poll nearest the middle of a period is the least likely to belong to a neighbour.
std::vector<PowerSample> read_at_ticks(std::span<const PowerSample> samples, const std::vector<Tick>& ticks,
                                       double period_s) {
  std::vector<PowerSample> readings;
  std::size_t next = 0;
  double number = -HUGE_VAL, nearest = 0;
  for (const PowerSample& sample : samples) {
    while (next < ticks.size() && ticks[next].t_s <= sample.t_s) ++next;
    const Tick tick = tick_before(sample.t_s, ticks, next, period_s);
    const double off_middle = std::abs((sample.t_s - tick.t_s) / period_s - 0.5);
    if (off_middle > 0.45) continue;
    if (tick.number > number) {
      readings.push_back({tick.t_s, sample.power_w});
      number = tick.number, nearest = off_middle;
    } else if (off_middle < nearest) {
      readings.back().power_w = sample.power_w, nearest = off_middle;
    }
  }
  return readings;
}

// All that is known is that a reading is at most a period old.
SensorUpdates updates_without_clock(std::span<const PowerSample> samples, double period_s) {
  SensorUpdates updates{{}, period_s, period_s / 2, false};
  for (const PowerSample& sample : samples)
    if (const double t_s = sample.t_s - period_s / 2;
        updates.readings.empty() || t_s - updates.readings.back().t_s > 0.9 * period_s)
      updates.readings.push_back({t_s, sample.power_w});
  return updates;
}

}  // namespace

SensorUpdates find_updates(std::span<const PowerSample> samples, std::optional<double> expected_period_s) {
  const double poll_s = typical_poll_s(samples);
  const std::vector<double> changes = change_times(samples, poll_s);
  std::optional<double> rough_s = rough_period_s(changes, poll_s);
  if (rough_s && expected_period_s && changes_allow(*expected_period_s, *rough_s, changes)) rough_s = expected_period_s;
  double usual_s = SensorTiming{}.period_s;
  if (changes.size() >= kFewestChanges) usual_s = std::min(usual_s, longest_possible_period_s(changes, poll_s));
  double period_s = rough_s.value_or(expected_period_s.value_or(usual_s));
  // A few changes cannot show the period, but they do show the phase of the expected one.
  const bool few_changes = !changes.empty() && changes.size() < kEnoughChanges && poll_s < period_s / 2;
  if (!rough_s && !few_changes) return updates_without_clock(samples, period_s);

  if (rough_s)
    for (const double reach : {10, 25})
      period_s = mean_period_s(ticks_at_changes(changes, period_s, reach * period_s), period_s);
  const std::vector<Tick> ticks = ticks_at_changes(changes, period_s, 40 * period_s);
  SensorUpdates updates{read_at_ticks(samples, ticks, period_s), period_s, poll_s / 4, rough_s.has_value()};
  return updates.readings.empty() ? updates_without_clock(samples, period_s) : updates;
}

}  // namespace wattune
