#include "profile/sensor_response.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace wattune {
namespace {

constexpr double kLagsRemembered = 12;

// `add(level, from_s, to_s)` gets stretches that may reach beyond the span asked for.
template <class Add>
void visit_bins(const AlignedRun& run, const RunLayout& layout, int bins, double from_s, double to_s, Add add) {
  const double bins_per_s = bins / layout.run_s();
  for (std::size_t k = 1; k < run.knots_s.size(); ++k) {
    const double start_s = run.knots_s[k - 1], end_s = run.knots_s[k], stop_s = std::min(end_s, to_s);
    double t_s = std::max(start_s, from_s);
    if (t_s >= stop_s) continue;
    const double first = layout.knots_s[k - 1] * bins_per_s;
    const double bin_s = (end_s - start_s) / std::max(layout.knots_s[k] * bins_per_s - first, 1e-9);
    for (int bin = std::min<int>(first + (t_s - start_s) / bin_s, bins - 1); t_s < stop_s; ++bin) {
      const double next_s = bin == bins - 1 ? end_s : std::min(start_s + (bin + 1 - first) * bin_s, end_s);
      add(bin, t_s, next_s);
      t_s = next_s;
    }
  }
}

template <class Add>
void visit_all_but_idle(const RunLayout& layout, PowerLevels levels, double from_s, double to_s, Add add) {
  auto run = std::ranges::upper_bound(layout.runs, from_s, {}, &AlignedRun::start_s);
  if (run != layout.runs.begin()) --run;
  for (; run != layout.runs.end() && run->start_s < to_s; ++run) {
    if (run->set_aside) add(levels.set_aside(), run->start_s, run->end_s);
    visit_bins(*run, layout, levels.bins, from_s, to_s, add);
    const double stop_s = run + 1 == layout.runs.end() ? to_s : std::min(run[1].start_s, to_s);
    double t_s = run->end_s;
    for (int step = 0; levels.bins + step < levels.idle() && t_s < stop_s; ++step) {
      const double next_s = std::min(run->end_s + PowerLevels::kTailEndsS[step], stop_s);
      add(levels.bins + step, t_s, next_s);
      t_s = next_s;
    }
  }
}

}  // namespace

void for_each_update(std::span<const PowerSample> updates, const RunLayout& layout, PowerLevels levels,
                     SensorResponse response, const std::function<void(double, std::span<const double>)>& use) {
  const double lag_s = response.lag_s;
  std::vector<double> shares(levels.count());
  double previous_s = -HUGE_VAL;
  for (const PowerSample& update : updates) {
    // A lagging sensor's shares are the last update's, faded, and what has happened since.
    const double now_s = update.t_s - response.delay_s;
    const double since_s =
        lag_s > 0 ? std::max(previous_s, now_s - kLagsRemembered * lag_s) : now_s - response.window_s;
    const double kept = lag_s > 0 ? std::exp(std::min(previous_s - now_s, 0.0) / lag_s) : 0;
    for (double& share : shares) share = share * kept > 1e-12 ? share * kept : 0;
    visit_all_but_idle(layout, levels, since_s, now_s, [&](int level, double from_s, double to_s) {
      from_s = std::max(from_s, since_s), to_s = std::min(to_s, now_s);
      if (to_s <= from_s) return;
      shares[level] += lag_s > 0 ? std::exp((to_s - now_s) / lag_s) - std::exp((from_s - now_s) / lag_s)
                                 : (to_s - from_s) / response.window_s;
    });
    shares[levels.idle()] = 0;
    shares[levels.idle()] = 1 - std::accumulate(shares.begin(), shares.end(), 0.0);
    use(update.power_w, shares);
    previous_s = now_s;
  }
}

}  // namespace wattune
