#include "rerun/simulated_runner.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/statistics.hpp"

namespace wattune {
namespace {

constexpr const char* kDevice = "Simulated GPU";
constexpr double kLowestMhz = 600, kTopMhz = 1500, kStepMhz = 15;
constexpr double kIdleW = 55, kLeakageW = 35, kClockTreeW = 60, kComputeW = 210, kMemoryW = 90;

// Below this clock the cores cannot issue requests fast enough to fill the memory bus.
constexpr double kSaturatingMhz = 900;

// Relative to the top. Like a real GPU's, it is a table: flat at first, then ever steeper.
double voltage(double mhz) {
  constexpr std::array<std::pair<double, double>, 4> kTable{
      {{kLowestMhz, 0.72}, {1020, 0.73}, {1260, 0.83}, {kTopMhz, 1}}};
  std::size_t above = 1;
  while (kTable[above].first < mhz) ++above;
  const auto [low, high] = std::pair(kTable[above - 1], kTable[above]);
  return std::lerp(low.second, high.second, (mhz - low.first) / (high.first - low.first));
}

void set_totals(Measurement& run, double wall_s, double busy_s, double energy_j, double relative_error) {
  run.time_s = run.wall_s = wall_s;
  run.power_w = energy_j / wall_s;
  GpuReading& gpu = run.gpus.front();
  run.energy_j = gpu.energy_j = energy_j;
  run.energy_error_j = gpu.energy_error_j = energy_j * relative_error;
  gpu.busy_fraction = busy_s / wall_s;
}

}  // namespace

SimulatedJob simulated_job(std::string_view name) {
  if (name == "stencil") return {.name = "stencil", .kernels = {{0.8, 1.35}, {0.08, 0.02}}, .host_s = 0.05};
  if (name == "gemm") return {.name = "gemm", .kernels = {{1.45, 0.3}}, .host_s = 0.05};
  if (name == "training") {
    return {.name = "training", .kernels = {{4, 1}, {2.5, 3}, {1, 4}}, .host_s = 1, .cold_start_s = 5, .noise = 0.01};
  }
  throw bad_input("'{}' is not a simulated workload; use one of stencil, gemm, training", excerpt(name));
}

SimulatedRunner::SimulatedRunner(SimulatedJob job, std::uint64_t seed) : job_(std::move(job)), random_(seed) {}

std::vector<Setting> SimulatedRunner::settings() {
  std::vector<Setting> all;
  for (double mhz = kTopMhz; mhz >= kLowestMhz; mhz -= kStepMhz) all.push_back({{kCoreMhz, mhz}});
  return all;
}

Setting SimulatedRunner::default_setting() { return {{kCoreMhz, kTopMhz}}; }

Measurement SimulatedRunner::truth(const Setting& setting) const {
  const double mhz = number_in(setting, kCoreMhz).value_or(kTopMhz);
  if (mhz < kLowestMhz || mhz > kTopMhz) {
    throw bad_input("the simulated GPU has core clocks from {} to {} MHz, not {}", kLowestMhz, kTopMhz, mhz);
  }
  const double clock = mhz / kTopMhz, volts = voltage(mhz);
  double busy_s = 0, work_j = 0;
  for (const SimulatedKernel& kernel : job_.kernels) {
    const double compute_s = kernel.compute_s / clock, memory_s = kernel.memory_s * std::max(1.0, kSaturatingMhz / mhz);
    busy_s += std::max(compute_s, memory_s) + 0.04 * std::min(compute_s, memory_s);
    work_j += kComputeW * volts * volts * kernel.compute_s + kMemoryW * kernel.memory_s;
  }
  const double wall_s = busy_s + job_.host_s;
  const double energy_j = work_j + kClockTreeW * clock * volts * volts * busy_s + (kIdleW + kLeakageW * volts) * wall_s;

  Measurement run{.device = kDevice, .workload = job_.name, .setting = setting, .origin = Origin::simulated};
  run.gpus.push_back({.uuid = "simulated", .name = kDevice, .core_mhz = mhz, .peak_core_mhz = mhz});
  set_totals(run, wall_s, busy_s, energy_j, job_.energy_error);
  return run;
}

Measurement SimulatedRunner::run(const Trial& trial) {
  Measurement run = truth(trial.setting);
  const double stretch = std::pow(1 + job_.drift, runs_) * std::exp(job_.noise * gaussian_from(random_));
  const double power_factor = std::exp(std::hypot(job_.noise, job_.energy_error) / 2 * gaussian_from(random_));
  const double start_s = runs_++ == 0 ? job_.cold_start_s : 0;
  const double wall_s = *run.wall_s * stretch + start_s;
  const double busy_s = *run.gpus.front().busy_fraction * *run.wall_s * stretch;
  const double energy_j = *run.energy_j * stretch * power_factor + kIdleW * start_s;

  const double done = std::min(1.0, trial.cut_after_s.value_or(wall_s) / wall_s);
  set_totals(run, wall_s * done, busy_s * done, energy_j * done, job_.energy_error);
  if (done < 1) {
    run.status = Status::cut_short;
    run.detail = fmt::format("cut short after {:.3g} s", *run.wall_s);
    run.time_s.reset();
  }
  return run;
}

}  // namespace wattune
