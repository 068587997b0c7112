#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "rerun/runner.hpp"

namespace wattune {

// A kernel's total times at the default setting. It takes nearly the longer of the two.
struct SimulatedKernel {
  double compute_s = 0;
  double memory_s = 0;
};

struct SimulatedJob {
  std::string name;
  std::vector<SimulatedKernel> kernels;
  double host_s = 0;            // during which the GPU idles
  double cold_start_s = 0.6;    // added to the first run
  double noise = 0.002;         // the run-to-run deviation of the time, and half of it that of the power
  double energy_error = 0.003;  // the meter's error bound
  double drift = 0;             // how much longer each run takes than the one before
};

// "stencil" (memory-bound), "gemm" (compute-bound) or "training" (mixed, and noisier).
SimulatedJob simulated_job(std::string_view name);

// An imaginary GPU. Its runs take no real time and touch no device.
class SimulatedRunner : public Runner {
 public:
  SimulatedRunner(SimulatedJob job, std::uint64_t seed);

  static std::vector<Setting> settings();
  static Setting default_setting();

  // A warm run without noise or drift.
  Measurement truth(const Setting& setting) const;

  Measurement run(const Trial& trial) override;

 private:
  SimulatedJob job_;
  std::mt19937_64 random_;
  int runs_ = 0;
};

}  // namespace wattune
