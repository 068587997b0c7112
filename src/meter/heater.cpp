#include "meter/heater.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/units.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "os/process.hpp"

namespace wattune {
namespace {

constexpr double kDefaultHeatLimitS = 300;
constexpr double kMarginBelowSlowdownC = 8;
constexpr double kAssumedSlowdownC = 83;  // the lowest on common cards
constexpr double kCoolingAllowedC = 2;

double temperature_of(const Gpu& gpu) {
  if (const auto celsius = gpu.device->state().temperature_c) return *celsius;
  throw device_error("{} does not report its temperature, so it cannot be heated safely", gpu.label());
}

}  // namespace

Heater::Heater(Selection selection, HeatOptions options)
    : selection_(std::move(selection)), options_(std::move(options)), target_c_(options_.target_c.value()) {
  for (const Gpu& gpu : selection_.required().gpus) {
    const double slowdown_c = gpu.device->slowdown_temperature_c().value_or(kAssumedSlowdownC);
    if (target_c_ > slowdown_c - kMarginBelowSlowdownC) {
      throw bad_input("{} C is too near the {} C at which {} slows down; the most is {} C", target_c_, slowdown_c,
                      gpu.label(), slowdown_c - kMarginBelowSlowdownC);
    }
    ceilings_c_.push_back(slowdown_c - kMarginBelowSlowdownC / 2);
  }
}

double Heater::coolest_c() const {
  double coolest = INFINITY;
  for (const Gpu& gpu : selection_.gpus) coolest = std::min(coolest, temperature_of(gpu));
  return coolest;
}

bool Heater::too_hot() const {
  for (std::size_t i = 0; i < selection_.gpus.size(); ++i) {
    const GpuState state = selection_.gpus[i].device->state();
    if (state.temperature_c >= ceilings_c_[i] || std::ranges::count(state.throttle_reasons, kThermalReason) > 0)
      return true;
  }
  return false;
}

HeatResult Heater::heat() {
  HeatWatch watch(target_c_, options_.limit_s.value_or(kDefaultHeatLimitS));
  HeatResult result{.start_c = coolest_c()};
  const double start_s = monotonic_s();
  std::optional<HeatEnd> end;
  const KeepGoing keep_going = [&] {
    throw_if_interrupted();
    if (end) return false;
    result.seconds = monotonic_s() - start_s;
    result.end_c = coolest_c();
    end = watch.add(result.seconds, result.end_c, too_hot());
    return !end;
  };
  if (keep_going()) {
    options_.command.empty() ? multiply_while(keep_going) : run_command_while(keep_going);
    sleep_for_s(sensor_memory_s(selection_.gpus));
  }
  result.end = end.value();
  return result;
}

bool Heater::keep_warm() {
  if (has_heated_ && coolest_c() >= target_c_ - kCoolingAllowedC) return false;
  const HeatResult result = heat();
  if (!std::exchange(has_heated_, true) || result.end != HeatEnd::reached) note("{}", heat_text(result));
  // What could not be reached once would cost the same wait before every run.
  if (result.end != HeatEnd::reached) target_c_ = std::min(target_c_, result.end_c);
  return true;
}

void Heater::multiply_while(const KeepGoing& keep_going) const {
  std::vector<std::unique_ptr<Load>> loads;
  for (const Gpu& gpu : selection_.gpus) loads.push_back(gpu.device->make_load(Load::Kind::heat));
  while (keep_going()) {
    for (std::size_t i = 0; i < loads.size(); ++i) {
      if (temperature_of(selection_.gpus[i]) <= target_c_) loads[i]->start();
    }
    for (const auto& load : loads) load->wait();
  }
}

void Heater::run_command_while(const KeepGoing& keep_going) const {
  const ProcessPlan plan{.words = options_.command,
                         .variables = selection_.variables,
                         .streams = {null_device(), null_device()},
                         .should_stop = [&] { return !keep_going(); }};
  for (;;) {
    const ProcessResult process = run_process(plan);
    if (!keep_going()) return;
    if (process.exit_status() != 0)
      throw work_failed("the heating command exited with status {}", process.exit_status());
  }
}

std::string heat_text(const HeatResult& result) {
  constexpr Names<HeatEnd, 4> kReasons{"",
                                       {"", ", where the temperature levelled off", ", when the time limit ended it",
                                        ", when a GPU came close to throttling"}};
  if (result.end == HeatEnd::reached && result.start_c == result.end_c)
    return fmt::format("Already at {} C.", result.end_c);
  return fmt::format("Heated from {} C to {} C in {}{}.", result.start_c, result.end_c, duration_text(result.seconds),
                     kReasons.of(result.end));
}

}  // namespace wattune
