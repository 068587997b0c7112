// What a power budget gives one GPU, and what can be told from that about the clock that it would reach without.
#pragma once

#include <optional>

namespace wattune {

struct GpuSignals;

struct Ration {
  double budget_w = 0;
  double share_w = 0;  // its power limit
  // What it would have if its job had all that the budget can give one job. The tuner takes that for the default.
  double most_w = 0;
  double found_w = 0;
  std::optional<double> ceiling_mhz;  // only where the lowest power limits are not low enough
  bool is_for_a_look = false;         // its job has the most for a moment, so that its default can be seen

  // Whether it is this that keeps a working GPU's clock down.
  bool holds_down(const GpuSignals& signals, bool believes_the_flag = true) const;
};

// Power grows about as this power of the clock. Where a card has not shown it, that is assumed.
inline constexpr double kUsualSteepness = 2;
// What some work would probably draw at other clocks, from one clock and its watts.
class PowerGuess {
 public:
  // `found_w` is the card's limit as found, which tells its size.
  PowerGuess(double mhz, double watts, double found_w);

  double mhz_with(double watts) const;
  double watts_at(double mhz) const;

 private:
  double mhz_, idle_w_, working_w_;
};

// How a budget holds a GPU down at one moment.
struct Shortage {
  double default_mhz = 0;  // the clock that it would probably reach with the most
  // The share by which even that probably lies below the clock with no budget, and by which it could at worst.
  double fall = 0, worst_fall = 0;
  double power_fall = 0;  // the same for the power
};

}  // namespace wattune
