#include "profile/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/error.hpp"
#include "profile/response_search.hpp"
#include "profile/update_clock.hpp"
#include "profile/usable_recording.hpp"

namespace wattune {
namespace {

constexpr double kLargestMisfit = 0.2;
constexpr std::size_t kFewestUpdates = 10;

// Pulses differ in length by design, so none is set aside.
RunLayout layout_of_pulses(const std::vector<MarkedRun>& pulses) {
  RunLayout layout{.knots_s = {0, 1}};
  for (const MarkedRun& pulse : pulses)
    layout.runs.push_back({pulse.start_s, pulse.end_s, false, {pulse.start_s, pulse.end_s}});
  return layout;
}

struct StepFit {
  double idle_w = 0, step_w = 0, residual_w = 0;
};

// A straight line through the updates against the share of load in each.
StepFit fit_step(const std::vector<PowerSample>& updates, const RunLayout& layout, SensorResponse response) {
  const double count = updates.size();
  double x = 0, y = 0, xx = 0, xy = 0, yy = 0;
  for_each_update(updates, layout, {.bins = 1}, response, [&](double power_w, std::span<const double> shares) {
    x += shares[0], y += power_w, xx += shares[0] * shares[0], xy += shares[0] * power_w, yy += power_w * power_w;
  });
  xx -= x * x / count, xy -= x * y / count, yy -= y * y / count;
  const double step_w = xx > 1e-9 ? xy / xx : 0;
  return {(y - step_w * x) / count, step_w, std::sqrt(std::max(yy - step_w * xy, 0.0) / count)};
}

}  // namespace

std::vector<Pulse> calibration_pulses(double duration_s, std::uint64_t seed) {
  if (!(duration_s > 0 && duration_s <= 86400))
    throw bad_input("a calibration must last more than 0 s, and at most a day");
  // One long pulse shows both levels and a slow sensor. Many short ones put edges inside even a narrow window.
  const double long_s = std::min(duration_s / 8, 4.0);
  std::vector<Pulse> pulses{{long_s / 2, long_s}};
  std::mt19937_64 random(seed);
  const auto short_s = [&] { return 0.03 * std::pow(10, std::uniform_real_distribution(0.0, 1.0)(random)); };
  double used_s = 1.5 * long_s;
  for (Pulse next{long_s, short_s()}; (used_s += next.rest_s + next.load_s) <= duration_s;
       next = {short_s(), short_s()})
    pulses.push_back(next);
  return pulses;
}

SensorFit fit_sensor(const PowerRecording& recording) {
  const PowerRecording usable = usable_part(recording);
  const SensorUpdates updates = find_updates(usable.samples, {});
  if (!updates.clock_found || updates.readings.size() < kFewestUpdates)
    throw work_failed(
        "the readings show no regular updates: they hardly change, or change at every poll; calibrate for longer, "
        "with a heavier load or faster polls");

  const RunLayout layout = layout_of_pulses(usable.runs);
  const SensorResponse response = fit_response([&](const SensorResponse& candidate) {
                                    const double residual_w = fit_step(updates.readings, layout, candidate).residual_w;
                                    return 2 * updates.readings.size() * std::log(residual_w + 1e-3);
                                  }).response;
  const StepFit step = fit_step(updates.readings, layout, response);
  if (!(step.step_w > 0 && step.residual_w < kLargestMisfit * step.step_w))
    throw work_failed(
        "the readings do not follow the load: it moves them by {:.1f} W, and they stray by {:.1f} W; stop other work "
        "on the GPU, or use a heavier load",
        step.step_w, step.residual_w);
  return {{updates.period_s, response.window_s, response.lag_s},
          step.idle_w,
          step.idle_w + step.step_w,
          step.residual_w / step.step_w};
}

}  // namespace wattune
