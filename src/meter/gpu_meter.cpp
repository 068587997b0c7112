#include "meter/gpu_meter.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

constexpr double kStateIntervalS = 0.04, kFirstStateAfterS = 0.02;
constexpr double kShortestPauseS = 0.002, kLongestReadingS = 2;

}  // namespace

GpuMeter::GpuMeter(const Gpu& gpu)
    : gpu_(gpu),
      history_{CounterPeriod(gpu.sensors),
               PowerCheck(gpu.sensors.has_counter ? gpu.sensors.plain_timing() : gpu.sensors.timing,
                          gpu.sensors.utilization_lag_s, [device = gpu.device] { return device->power_limit_w(); })} {}

double GpuMeter::counter_due_s() const {
  double due_s = gpu_.sensors.has_counter && !is_prepared() ? 0 : INFINITY;
  for (const auto& [id, span] : spans_) due_s = std::min(due_s, span.energy.counter_due_s());
  return due_s;
}

double GpuMeter::instant_due_s() const {
  double due_s = is_prepared() ? INFINITY : 0;
  for (const auto& [id, span] : spans_) due_s = std::min(due_s, span.energy.instant_due_s());
  return due_s;
}

GpuMeter::Wanted GpuMeter::wanted(double now_s) const {
  const Sensors& sensors = gpu_.sensors;
  // A GPU with nothing but a counter has no other way to show its power.
  const bool counter = now_s >= counter_due_s() || (sensors.has_counter && !sensors.has_power && spans_.empty());
  return {{.power = sensors.has_power && sensors.has_counter,
           .instant = sensors.has_power && (!sensors.has_counter || counter || now_s >= instant_due_s()),
           .counter = counter},
          (!spans_.empty() || !is_prepared()) && now_s >= next_state_s_};
}

double GpuMeter::next_poll_s(double least_pause_s) const {
  if (!last_poll_) return 0;
  const Sensors& sensors = gpu_.sensors;
  const double now_s = last_poll_->t_s, period_s = sensors.timing.period_s;
  const double soon_s = now_s + std::max(kShortestPauseS, period_s / 25);
  double next_s = now_s + std::max(least_pause_s, period_s / (sensors.has_counter ? 2 : 4));
  next_s = std::min(next_s, std::max(soon_s, std::min(counter_due_s(), instant_due_s())));
  for (const auto& [id, span] : spans_) {
    const Edges& edges = span.energy.edges();
    // The first look at the GPU comes early, for short spans. An integral needs its end seen sharply.
    if (now_s < edges.start_s + kFirstStateAfterS) next_s = std::min(next_s, edges.start_s + kFirstStateAfterS);
    if (std::isfinite(edges.end_s) && !span.energy.settled()) next_s = std::min(next_s, soon_s);
  }
  return next_s;
}

void GpuMeter::add(PowerPoll poll, const std::optional<GpuState>& state) {
  if (!gpu_.sensors.has_counter) poll.power_w = poll.instant_w;
  const auto impossible_w = history_.power.screen(poll, state);
  lost_ = lost_ || poll.lost;
  if (state) next_state_s_ = poll.t_s + kStateIntervalS;
  if (preparation_) preparation_->add(poll, history_.period);
  if (last_poll_) {
    const double step_s = poll.t_s - last_poll_->t_s;
    const bool is_counted = last_poll_->counter_j && poll.counter_j >= last_poll_->counter_j;
    if (poll.power_w || is_counted) {
      // After a gap, as when we were suspended, one reading cannot stand for all that time.
      const double read_s = poll.power_w ? std::min(step_s, kLongestReadingS) : step_s;
      glance_.drawn_j += poll.power_w ? *poll.power_w * read_s : poll.counter_j.value() - *last_poll_->counter_j;
      glance_.drawn_s += read_s;
    }
  }
  glance_.power_w = poll.power_w;
  if (state) glance_.state = *state;
  last_poll_ = poll;
  if (poll.instant_w) last_instant_ = poll;
  for (auto& [id, span] : spans_) {
    span.energy.add(poll, impossible_w);
    const Edges& edges = span.energy.edges();
    if (state && poll.t_s > edges.start_s && poll.t_s <= edges.end_s) span.activity.add(poll.t_s, *state, poll.power_w);
  }
}

void GpuMeter::prepare(double now_s) {
  if (!is_prepared()) return;
  preparation_.emplace(now_s);
  last_instant_.reset();
}

bool GpuMeter::is_prepared() const {
  if (!preparation_) return true;
  return gpu_.sensors.has_counter ? preparation_->is_done()
                                  : last_poll_ && last_poll_->t_s > preparation_->not_before_s();
}

void GpuMeter::open(SpanId id, double start_s, Around around) {
  const bool at_rest = around == Around::rest;
  EnergyWindow energy(gpu_.sensors, history_, start_s, at_rest ? preparation_ : std::nullopt);
  for (auto poll : {at_rest ? last_instant_ : std::nullopt, last_poll_}) {
    if (poll) energy.add(*poll);
  }
  spans_.emplace(
      id, Span{energy, Activity(gpu_.sensors, start_s, at_rest && last_poll_ ? last_poll_->power_w : std::nullopt)});
  next_state_s_ = std::min(next_state_s_, start_s + kFirstStateAfterS);
}

void GpuMeter::close(SpanId id, double end_s) { spans_.at(id).energy.close(end_s); }

GpuReading GpuMeter::take(SpanId id) {
  Span span = std::move(spans_.extract(id).mapped());
  GpuReading reading{gpu_.uuid, gpu_.name};
  span.energy.fill(reading);
  span.activity.fill(reading, span.energy.edges());
  return reading;
}

double GpuMeter::take_mean_power_w() {
  const double seconds = glance_.drawn_s - std::exchange(taken_s_, glance_.drawn_s);
  const double joules = glance_.drawn_j - std::exchange(taken_j_, glance_.drawn_j);
  return seconds > 0 ? joules / seconds : 0;
}

double GpuMeter::memory_s() const {
  const bool integrates_plain = gpu_.sensors.has_counter && history_.counter == SensorHistory::Counter::disagrees;
  return (integrates_plain ? gpu_.sensors.plain_timing() : gpu_.sensors.timing).memory_s();
}

}  // namespace wattune
