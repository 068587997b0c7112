#pragma once

#include <optional>

#include "base/names.hpp"

namespace wattune {

enum class HeatEnd { reached, levelled_off, time_limit, throttled };
inline constexpr Names<HeatEnd, 4> kHeatEndNames{"an end", {"reached", "levelled_off", "time_limit", "throttled"}};

// Decides when heating ends.
class HeatWatch {
 public:
  // Sensors show whole degrees, so no rise for this long means less than two degrees a minute.
  static constexpr double kLevelAfterS = 30;

  HeatWatch(double target_c, double limit_s) : target_c_(target_c), limit_s_(limit_s) {}

  std::optional<HeatEnd> add(double elapsed_s, double temperature_c, bool too_hot) {
    if (temperature_c > highest_c_) {
      highest_c_ = temperature_c;
      last_rise_s_ = elapsed_s;
    }
    if (too_hot) return HeatEnd::throttled;
    if (temperature_c >= target_c_) return HeatEnd::reached;
    if (elapsed_s >= limit_s_) return HeatEnd::time_limit;
    if (elapsed_s - last_rise_s_ >= kLevelAfterS) return HeatEnd::levelled_off;
    return std::nullopt;
  }

 private:
  double target_c_, limit_s_;
  double highest_c_ = 0;
  double last_rise_s_ = 0;
};

}  // namespace wattune
