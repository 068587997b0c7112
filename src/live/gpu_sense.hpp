#pragma once

#include <cmath>
#include <deque>

#include "device/sensors.hpp"
#include "live/glance.hpp"

namespace wattune {

// One GPU's latest readings.
struct GpuSignals {
  GpuState state;
  std::optional<double> power_w, dram_activity;
  double drawn_j = 0;  // since any fixed moment
  std::optional<Ration> ration;
};

// Tells from one GPU's readings whether it works, and which of our orders is in force. An order is not taken for
// granted, since a clock may be slow to arrive or may never do so.
class GpuSense {
 public:
  void order(Rung rung, double now_s);
  // Under a power limit, and on some cards under any ceiling, the card chooses a clock of its own.
  void go_by_reached_clock() { goes_by_reached_clock_ = true; }

  Glimpse glimpse(const GpuSignals& signals, const Card& card, double now_s);

  // How long this card has been seen to take over a new clock.
  double clock_delay_s() const { return clock_delay_s_; }
  // The shortest time after which its utilisation has been seen to change again.
  double update_period_s() const { return update_period_s_; }

 private:
  struct Ordered {
    Rung rung = kDefaultRung;
    double t_s = 0;
  };

  double working_share(const GpuState& state, const Card& card, double now_s);
  Rung order_in_force(const GpuState& state, const Ladder& ladder, double now_s);
  double mean_mhz(double mhz);
  void see_ration(const GpuSignals& signals, const Card& card, double now_s, Glimpse& glimpse);

  std::deque<Ordered> orders_{{}};  // the newest last
  bool goes_by_reached_clock_ = false;
  double clock_delay_s_ = 0;
  std::optional<double> drawn_j_, flagged_idle_at_s_;
  double unflagged_at_s_ = 0;
  std::pair<std::optional<double>, std::optional<double>> utilizations_;
  double updated_at_s_ = -INFINITY, update_period_s_ = INFINITY;
  double mean_mhz_ = 0, glances_in_mean_ = 0, share_w_ = 0, rationed_at_s_ = -INFINITY;
};

}  // namespace wattune
