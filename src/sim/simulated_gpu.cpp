#include "sim/simulated_gpu.hpp"

#include <cmath>

#include "base/statistics.hpp"
#include "rerun/simulated_runner.hpp"

namespace wattune {

WorkCurve::WorkCurve(const Recording& recording) {
  const double top_s = recording.rows.rbegin()->second.time_s.value();
  for (const auto& [setting, row] : recording.rows) {
    Counters counters = row.counters;
    points_[number_in(setting, kCoreMhz).value()] = {row.time_s.value() / top_s, row.power_w.value(),
                                                     counters["mem_util_pct"], counters["dram_active"]};
  }
}

WorkCurve WorkCurve::simulated(std::string_view name) {
  const SimulatedJob job = simulated_job(name);
  double memory_s = 0;
  for (const SimulatedKernel& kernel : job.kernels) memory_s += kernel.memory_s;
  Recording recording;
  for (const Setting& setting : SimulatedRunner::settings()) {
    Measurement& row = recording.rows[setting] = SimulatedRunner(job, 0).truth(setting);
    row.counters = {{"mem_util_pct", 100 * memory_s / row.time_s.value()},
                    {"dram_active", 0.85 * memory_s / *row.time_s}};
  }
  return WorkCurve(recording);
}

std::vector<Setting> WorkCurve::settings() const {
  std::vector<Setting> all;
  for (auto point = points_.rbegin(); point != points_.rend(); ++point) all.push_back({{kCoreMhz, point->first}});
  return all;
}

double WorkCurve::saving_at(double mhz) const { return 1 - at(mhz).time * at(mhz).power_w / at(top_mhz()).power_w; }

double WorkCurve::possible_saving(double limit) const {
  double best = 0;
  for (const auto& [mhz, point] : points_) best = std::max(best, point.time <= 1 + limit ? saving_at(mhz) : 0);
  return best;
}

void SimulatedGpu::set(const Setting& setting) {
  earlier_mhz_ = mhz();
  mhz_ = number_in(setting, kCoreMhz).value();
  set_at_s_ = now_.t_s;
}

void SimulatedGpu::open_span() { opened_ = now_; }
void SimulatedGpu::close_span() { closed_ = now_; }

std::optional<Measurement> SimulatedGpu::take_span() {
  if (now_.t_s < closed_.t_s + 0.1) return std::nullopt;
  const double seconds = closed_.t_s - opened_.t_s;
  const auto mean_of = [&](double Sums::*sum) {
    return (closed_.*sum - opened_.*sum) / seconds * (1 + 0.004 * gaussian() / std::sqrt(seconds));
  };
  Measurement span{.time_s = seconds, .wall_s = seconds, .origin = Origin::simulated};
  span.gpus.push_back({.energy_j = mean_of(&Sums::joules) * seconds, .energy_error_j = 0, .core_mhz = mhz()});
  total_gpu_energy(span);
  Counters& counters = span.gpus.back().counters;
  counters["mem_util_pct"] = std::round(mean_of(&Sums::memory));
  if (has_dram_activity_) counters["dram_active"] = mean_of(&Sums::dram);
  return span;
}

void SimulatedGpu::work(double seconds, const WorkCurve::Point& point) {
  now_ = {now_.t_s + seconds, now_.joules + seconds * point.power_w, now_.memory + seconds * point.memory_percent,
          now_.dram + seconds * point.dram_activity};
  worked_until_s_ = now_.t_s;
}

void SimulatedGpu::rest(double seconds) {
  now_.t_s += seconds;
  now_.joules += seconds * kIdleW;
}

double SimulatedGpu::gaussian() { return gaussian_from(random_); }

}  // namespace wattune
