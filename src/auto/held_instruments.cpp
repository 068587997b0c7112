#include "auto/held_instruments.hpp"

#include "live/step_windows.hpp"

namespace wattune {
namespace {

constexpr int kMostFailures = 3;

}  // namespace

void HeldInstruments::set(const Setting& setting) { clocks_.apply(hold_, setting, default_); }

void HeldInstruments::drop_span() {
  if (const auto span = std::exchange(span_, std::nullopt)) meter_.discard(*span);
}

void HeldInstruments::open_span() {
  drop_span();
  span_ = meter_.open(Around::more_work, hold_.gpus());
}

std::optional<Measurement> HeldInstruments::take_span() {
  if (!meter_.has_settled(span_.value())) return std::nullopt;
  Measurement run = meter_.take(std::exchange(span_, std::nullopt).value());
  if (!run.ok()) throw device_error("{}", run.detail);
  for (const auto& [knob, cause] : hold_.knobs_not_reached(run, Throttling::is_part_of_the_job)) {
    if (++failures_ > kMostFailures) throw device_error("{}", cause);
    run.status = Status::failed;
    run.detail = cause;
  }
  return run;
}

Delays HeldInstruments::delays() const {
  Delays delays{.clock_s = common_knobs(hold_.gpus()).clock_delay_s,
                .power_s = meter_.memory_s(),
                .shortest_span_s = shortest_window_s(meter_)};
  for (const Gpu& gpu : hold_.gpus()) {
    delays.utilization_s = std::max(delays.utilization_s, gpu.sensors.utilization_lag_s);
    delays.drawn_s = std::max(delays.drawn_s, gpu.sensors.plain_timing().memory_s());
  }
  return delays;
}

}  // namespace wattune
