#include "sim/work_curve.hpp"

#include <cmath>

#include "base/statistics.hpp"
#include "rerun/simulated_runner.hpp"

namespace wattune {
namespace {

Recording recording_of(const SimulatedJob& job) {
  double memory_s = 0;
  for (const SimulatedKernel& kernel : job.kernels) memory_s += kernel.memory_s;
  Recording recording;
  const SimulatedRunner gpu(job, 0);
  for (const Setting& setting : SimulatedRunner::settings()) {
    Measurement& row = recording.rows[setting] = gpu.truth(setting);
    row.counters = {{"gpu_util_pct", 100 * row.gpus.front().busy_fraction.value()},
                    {"mem_util_pct", 100 * memory_s / row.time_s.value()},
                    {"dram_active", 0.85 * memory_s / *row.time_s}};
  }
  return recording;
}

}  // namespace

WorkCurve::WorkCurve(const Recording& recording) {
  const double top_s = recording.rows.rbegin()->second.time_s.value();
  for (const auto& [setting, row] : recording.rows) {
    Counters counters = row.counters;
    counters.emplace("gpu_util_pct", 100);
    points_[number_in(setting, kCoreMhz).value()] = {row.time_s.value() / top_s, row.power_w.value(),
                                                     counters["gpu_util_pct"] / 100, counters["mem_util_pct"] / 100,
                                                     counters["dram_active"]};
  }
}

WorkCurve WorkCurve::simulated(std::string_view name) { return WorkCurve(recording_of(simulated_job(name))); }

WorkCurve WorkCurve::drawn(std::mt19937_64& random) {
  SimulatedJob job{.host_s = 0.1 * uniform_from(random)};
  const double lean = 4 * uniform_from(random) - 2.7;
  for (int kernel = 0; kernel < 3; ++kernel) {
    const double memory_against_cores = std::exp(lean + 0.7 * gaussian_from(random));
    const double seconds = uniform_from(random) / std::max(1.0, memory_against_cores);
    job.kernels.push_back({seconds, seconds * memory_against_cores});
  }
  WorkCurve curve(recording_of(job));
  return curve.scaled(curve.top_mhz(), 0.7 + 0.4 * uniform_from(random));
}

WorkCurve WorkCurve::scaled(double top_mhz, double power_factor) const {
  WorkCurve other;
  for (auto [mhz, point] : points_) {
    point.power_w *= power_factor;
    other.points_[mhz * top_mhz / this->top_mhz()] = point;
  }
  return other;
}

WorkCurve WorkCurve::with_flat_traffic() const {
  WorkCurve other = *this;
  for (auto& [mhz, point] : other.points_) point.memory = point.dram = 0.4;
  return other;
}

WorkCurve::Point WorkCurve::at(double mhz) const {
  const auto above = points_.lower_bound(mhz);
  if (above == points_.end()) return points_.rbegin()->second;
  const Point& high = above->second;
  if (above == points_.begin()) {
    const double share = mhz / above->first;
    const bool is_flat = high.memory == points_.rbegin()->second.memory;
    const double traffic = is_flat ? 1 : share;
    return {high.time / share, high.power_w * (1 + share) / 2, high.busy, high.memory * traffic, high.dram * traffic};
  }
  const auto& [low_mhz, low] = *std::prev(above);
  const double share = (mhz - low_mhz) / (above->first - low_mhz);
  const auto between = [&, &from = low](double Point::*figure) { return std::lerp(from.*figure, high.*figure, share); };
  return {between(&Point::time), between(&Point::power_w), between(&Point::busy), between(&Point::memory),
          between(&Point::dram)};
}

}  // namespace wattune
