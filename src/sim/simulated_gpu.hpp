// A GPU in simulated time. The demo, the tests and the benchmarks run the real tuner on it.
#pragma once

#include <deque>

#include "live/gpu_sense.hpp"
#include "sim/work_curve.hpp"

namespace wattune {

struct CardModel {
  static constexpr unsigned kLowestMhz = 210, kClockStepMhz = 15;

  unsigned top_mhz = 1500;
  double limit_w = 500;
  double idle_w = 60, lowest_idle_w = 60;  // at the top clock, and at half of it
  double power_window_s = 0.025, utilization_period_s = 1.0 / 6, clock_delay_s = 0.05;
  bool has_dram_activity = false;
  bool has_only_power_limit = false;
  bool sleeps_when_idle = false;  // it then leaves its working clock by itself

  // With the sensors of an A100, and of an H100.
  static CardModel ampere(unsigned top_mhz = 1410) { return {top_mhz, 480}; }
  static CardModel hopper() { return {1980, 700, 120, 75, 1, 1.0 / 6, 0.05, true}; }

  double lowest_limit_w() const { return 0.3 * limit_w; }
  Card card(double lowest_share = Ladder::kLowestForJobs) const;
  double idle_w_at(double mhz) const;
  // The highest clock up to the ceiling at which the work keeps the power limit.
  double mhz_for(const WorkCurve& curve, double ceiling_mhz, double most_w) const;
};

// Its sensors update now and then, show the past, round, and are a little noisy.
class SimulatedGpu {
 public:
  SimulatedGpu(const CardModel& model, std::uint64_t seed);

  // Each takes effect after the card's delay.
  void set_ceiling(double mhz);
  void set_power_limit(std::optional<double> watts);

  // A power budget's limits hold beside those.
  void set_ration(const Ration& ration);
  bool is_rationed() const { return ration_.has_value(); }
  // It needs this many times the power of others for the same work.
  void set_leakage(double factor) { leakage_ = factor; }
  const CardModel& model() const { return model_; }

  // How the work runs at this moment.
  const WorkCurve::Point& running(const WorkCurve& curve);
  void work(double seconds, const WorkCurve::Point& point);
  // It waits for a peer in a collective, and looks fully busy.
  void spin(double seconds);
  void rest(double seconds);
  static double spinning_w(const CardModel& model, double mhz) { return 1.4 * model.idle_w_at(mhz); }

  GpuSignals signals();
  // While the sensors do not answer.
  GpuSignals no_signals() const { return {.drawn_j = read_j_, .ration = ration_}; }
  double now_s() const { return sums_.back().t_s; }
  double joules() const { return sums_.back().joules; }
  double ceiling_mhz() const { return in_force().ceiling_mhz; }

 private:
  struct Sums {
    double t_s = 0, joules = 0, busy = 0, memory = 0, dram = 0;
  };
  struct Limits {
    double ceiling_mhz, most_w;
    bool operator==(const Limits&) const = default;
  };

  const Limits& in_force() const { return now_s() < set_at_s_ + model_.clock_delay_s - 1e-9 ? earlier_ : limits_; }
  void change();
  double mean_of(double Sums::*sum, double period_s, double window_s) const;

  CardModel model_;
  std::mt19937_64 random_;
  std::deque<Sums> sums_{{}};
  Limits wanted_, limits_, earlier_, worked_under_{};
  std::optional<Ration> ration_;
  double leakage_ = 1;
  double set_at_s_ = -1;
  const WorkCurve* curve_ = nullptr;
  WorkCurve::Point point_;
  double reached_mhz_ = 0, read_j_ = 0, read_at_s_ = 0;
  bool is_idle_ = true;
};

}  // namespace wattune
