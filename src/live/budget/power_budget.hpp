#pragma once

#include "live/budget/appetite.hpp"
#include "live/budget/clock_brake.hpp"
#include "live/budget/power_split.hpp"
#include "live/live_tuner.hpp"

namespace wattune {

// The policy for a power budget: it shares the watts out so that the slowest job is fastest. What a clock costs a job
// comes from that job's live tuner. Like the tuner, it has no I/O, clock or thread.
class PowerBudget {
 public:
  struct Consumer {
    GpuSignals signals;
    // Null for a GPU that has no tuner, which is then judged by its clock.
    const LiveTuner* tuner = nullptr;
    std::size_t place = 0;  // among the tuner's GPUs

    const Lane* lane() const {
      return tuner != nullptr && place < tuner->rungs().size() ? &tuner->lane_of(place) : nullptr;
    }
  };

  PowerBudget(const std::vector<PowerRange>& ranges, double budget_w);

  void set_budget(double budget_w);
  void tick(double now_s, std::span<const Consumer> gpus);

  // Their shares are whole watts. They add up to no more than the budget as long as the cards enforce it.
  const std::vector<Ration>& rations() const { return rations_; }
  double budget_w() const { return budget_w_; }
  // Of all the GPUs' lowest limits. Below it, the measured power is held to the budget with clocks.
  double lowest_enforced_w() const;
  bool is_enforced() const { return budget_w_ >= lowest_enforced_w(); }
  // The power that even the lowest clocks leave, while that is more than the budget. Otherwise 0.
  double unavoidable_w() const { return is_enforced() ? 0 : brake_.unavoidable_w(); }

 private:
  using Gpus = std::vector<std::size_t>;

  // For a moment, one job has all that it can use.
  struct Look {
    Gpus gpus;
    double until_s = 0;
  };

  std::vector<Demand> demands_of(std::span<const Consumer> gpus) const;
  void share_out(std::span<const Consumer> gpus, bool is_urgent);
  void begin_look(double now_s, std::span<const Consumer> gpus);
  void brake(double now_s, std::span<const Consumer> gpus, bool is_urgent);
  double most_for(const Gpus& job) const;
  void give(const std::vector<double>& shares_w);
  void note_most(std::span<const Consumer> gpus);

  double budget_w_, now_s_ = 0, next_split_s_ = 0, still_until_s_ = 0;
  bool has_new_budget_ = true;
  std::vector<Appetite> appetites_;
  std::vector<Ration> rations_;
  std::vector<double> usual_w_;      // the shares outside a look
  std::vector<double> for_looks_s_;  // what each GPU has saved up
  std::optional<Look> look_;
  ClockBrake brake_;
};

}  // namespace wattune
