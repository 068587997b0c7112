#include "tune/prior/physical_prior.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace wattune {
namespace {

// The standard distributions differ between libraries; these give the same curves everywhere.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  double uniform(double low, double high) { return low + (high - low) * std::ldexp(engine_() >> 11, -53); }
  double log_uniform(double low, double high) { return low * std::pow(high / low, uniform(0, 1)); }
  bool chance(double probability) { return uniform(0, 1) < probability; }

 private:
  std::mt19937_64 engine_;
};

// The larger of the two at softness 0, and their sum at 4.
double soft_maximum(double a, double b, double softness) {
  return (a + b + std::sqrt((a - b) * (a - b) + softness * a * b)) / 2;
}

// One imagined job on one imagined GPU. Clocks, times and powers are relative to those at the top clocks.
class Physics {
 public:
  explicit Physics(Dice& dice) {
    memory_time_ = dice.chance(0.45) ? dice.log_uniform(0.05, 0.7) : dice.log_uniform(0.7, 2.2);
    softness_ = dice.log_uniform(0.0005, 1);
    host_time_ = dice.chance(0.65) ? dice.uniform(0, 0.1) : dice.uniform(0, 1);
    reached_clock_ = dice.chance(0.5) ? 1 - dice.log_uniform(0.01, 0.25) : 1;
    knee_ = dice.uniform(0.55, 0.85);
    voltage_slope_ = dice.uniform(0.1, 1.6);
    core_power_ = dice.uniform(0.15, 0.8);
    memory_power_ = (1 - core_power_) * dice.uniform(0.05, 0.7);
    work_share_ = dice.uniform(0, 1);
    burst_ = dice.log_uniform(1, 1.6);
    top_gpu_time_ = soft_maximum(1 / reached_clock_, memory_time_ / reached_clock_, softness_);
  }

  struct Response {
    double time, power;
  };

  // `default_power` is this model's power at the default, the unit of the point's cap.
  Response at(const OperatingPoint& point, double default_power) const {
    const double core = clock_under(point.cap * default_power / burst_, point);
    const double gpu_time = soft_maximum(1 / core, memory_time_ / reached_clock_ / point.memory, softness_);
    const double time = std::lerp(gpu_time / top_gpu_time_, 1.0, host_time_);
    return {time, power(core, point.memory, 1 / time)};
  }

 private:
  // Static power, plus switching power: part follows the clock and part the rate at which work is done.
  double power(double core, double memory, double work_rate) const {
    const double voltage = std::max(0.55, 1 - voltage_slope_ * (reached_clock_ - std::max(core, knee_)));
    const auto activity = [&](double clock) { return clock + work_share_ * (work_rate - clock); };
    return 1 - core_power_ - memory_power_ + core_power_ * voltage * voltage * activity(core / reached_clock_) +
           memory_power_ * activity(memory);
  }

  // A power cap acts by lowering the core clock until the job's bursts fit under it.
  double clock_under(double cap, const OperatingPoint& point) const {
    const auto draw = [&](double core) { return power(core, point.memory, core / reached_clock_); };
    double high = std::min(point.core, reached_clock_), low = std::min(high, 0.2);
    if (std::isinf(cap) || draw(high) <= cap) return high;
    for (int step = 0; step < 7; ++step) {
      const double middle = (low + high) / 2;
      (draw(middle) > cap ? high : low) = middle;
    }
    return (low + high) / 2;
  }

  double memory_time_;    // the memory-bound time over the core-bound time
  double softness_;       // how badly the two overlap
  double host_time_;      // the share of the time that no clock changes
  double reached_clock_;  // the GPU throttles itself to this, whatever is asked
  double knee_;           // the voltage is flat below this clock
  double voltage_slope_;
  double core_power_, memory_power_;
  double work_share_;  // of the switching power, the part that follows the work and not the clock
  double burst_;       // peak power over mean power
  double top_gpu_time_;
};

}  // namespace

std::vector<Curve> draw_physical_curves(const Grid& grid, double host_share, std::size_t count, std::uint64_t seed) {
  Dice dice(seed);
  const OperatingPoint& default_point = grid.points.at(grid.default_index);
  std::vector<Curve> curves(count);
  for (Curve& curve : curves) {
    const Physics physics(dice);
    const double uncapped_power = physics.at({default_point.core, default_point.memory}, 1).power;
    const auto reference = physics.at(default_point, uncapped_power);
    curve.weight = 1 / static_cast<double>(count);
    curve.log_time.reserve(grid.points.size());
    curve.log_power.reserve(grid.points.size());
    for (const OperatingPoint& point : grid.points) {
      const auto [time, power] = physics.at(point, uncapped_power);
      curve.log_time.push_back(std::log(static_cast<float>(time / reference.time)));
      curve.log_power.push_back(std::log(static_cast<float>(std::lerp(power / reference.power, 1.0, host_share))));
    }
  }
  return curves;
}

}  // namespace wattune
