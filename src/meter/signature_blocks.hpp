#pragma once

#include <utility>

#include "base/work_signature.hpp"
#include "device/sensors.hpp"

namespace wattune {

// Cuts the time in which a GPU works steadily into short blocks, and gives how each one looks.
class SignatureBlocks {
 public:
  static constexpr double kBlockS = 0.5;

  explicit SignatureBlocks(const Sensors& sensors)
      : settle_s_(std::max(sensors.plain_timing().memory_s(), sensors.utilization_lag_s)) {}

  // The readings still show what went before, as after a change of setting.
  void start_again() { block_start_s_.reset(); }

  std::optional<WorkSignature> add(double t_s, const GpuState& state, std::optional<double> power_w) {
    // Gaps between kernels are part of the work, so this goes by the utilisation and not by the idle flag.
    if (!(state.utilization >= GpuState::kWorkingUtilization)) return start_again(), std::nullopt;
    if (!block_start_s_) block_start_s_ = t_s + settle_s_, power_w_ = memory_ = {};
    if (t_s < *block_start_s_) return std::nullopt;
    power_w_.add(power_w);
    memory_.add(state.memory_utilization);
    if (t_s < *block_start_s_ + kBlockS) return std::nullopt;
    block_start_s_ = t_s;
    return WorkSignature{std::exchange(power_w_, {}).as_range(), std::exchange(memory_, {}).as_range()};
  }

 private:
  struct Mean {
    double sum = 0, count = 0;

    void add(std::optional<double> value) { sum += value.value_or(0), count += value ? 1 : 0; }
    std::optional<WorkSignature::Range> as_range() const {
      return count > 0 ? std::optional(WorkSignature::Range{sum / count, sum / count}) : std::nullopt;
    }
  };

  double settle_s_;
  std::optional<double> block_start_s_;
  Mean power_w_, memory_;
};

}  // namespace wattune
