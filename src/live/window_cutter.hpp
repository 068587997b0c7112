#pragma once

#include <cmath>
#include <deque>
#include <map>
#include <set>

#include "live/window.hpp"

namespace wattune {

// Stands in for the power between pieces of work that are too close together for it to be read.
inline constexpr double kUsualIdlePowerShare = 0.2;

// A counter's usual interval, after one more. It moves only part of the way, so that one evaluation does not make its
// own length usual.
inline double next_usual_interval_s(double usual_s, double interval_s) {
  return usual_s == 0 ? interval_s : (usual_s + std::min(interval_s, 2 * usual_s + 1)) / 2;
}
// After this long without moving, a counter is no longer counting what goes on.
inline double overdue_after_s(double usual_s) { return 3 * usual_s + 1; }

// Cuts the time of some GPUs into windows, and into the stretches over which each witness speaks. A counter's stretch
// ends at one of its marks. A sensor's ends once it has caught up with the clock.
class WindowCutter {
 public:
  // `gpus` are numbers among the job's.
  WindowCutter(const Card& card, std::vector<std::size_t> gpus, double start_s);

  void add(const Glance& glance);
  // The dip has just been ordered, and lasts until then.
  void expect(const Dip& dip, double until_s);
  // The counter belongs to the job of other GPUs.
  void ignore(Source source);
  Window cut();
  bool is_resting() const;
  // The GPUs rest at a low clock and would show new work at once, or that work is still waiting for its clock.
  bool awaits_waking() const;

 private:
  // A mean over time of a reading that may be missing.
  struct Mean {
    double sum = 0, seconds = 0;

    void add(std::optional<double> value, double weight_s);
    std::optional<double> value() const;
  };

  // One GPU's readings over some time.
  struct Readings {
    Mean power_w, busy, memory, dram, mhz;
    Mean working;  // as the power reading saw it
    bool has_worked = false;

    void add(const Readings& more);
    std::optional<double> working_power_w(std::optional<double> idle_w) const;
    std::optional<double> memory_while_busy() const;
    std::optional<double> dram_while_busy() const;
  };

  struct Stretch {
    RateSample sample;
    Stays idle;
    double work = 0;
    // How far the clocks of other lanes' GPUs have lain below the top: at least, and summed over its time.
    double others_least_fall = INFINITY, others_fall_s = 0;
    bool is_spoiled = false;
  };

  struct Counter {
    Stretch stretch;
    double worked_s = 0, usual_s = 0;  // between two marks
  };

  // What holds for the GPUs together since the last glance.
  struct Moment {
    Rung rung = kDefaultRung;
    double working = 0, others_fall = 0;
    bool is_dip = false, is_doubtful = false;
  };

  // What decides one GPU's clock.
  struct Order {
    Rung rung = kDefaultRung;
    double share_w = 0;

    bool operator==(const Order&) const = default;
  };

  struct Past {
    double t_s, seconds, working;
    Rung rung;
  };

  Moment moment_of(const Glance& glance) const;
  void extend(Stretch& stretch, const Moment& moment, double until_s) const;
  bool may_show_other_lane(const Stretch& stretch) const;
  void take(const Mark& mark, const Moment& moment);
  void enter_time(const Glance& glance, const Moment& moment, double seconds);
  void read_sensors(const Glance& glance, const Moment& moment, double seconds);
  void see_rations(const Glance& glance, const Moment& moment, double seconds);
  double shown_working_share() const;
  void end_sensor_stretch();

  const Card* card_;
  std::vector<std::size_t> gpus_;
  Window window_;
  std::vector<Readings> in_window_, in_stretch_;
  std::vector<std::optional<double>> idle_w_;
  std::vector<Mean> usual_busy_;  // the utilisation over all the working time
  std::deque<Past> past_;         // as far back as the sensors remember

  std::vector<Order> orders_, orders_before_stretch_;
  double changed_at_s_;
  Stretch sensors_;
  std::map<Source, Counter> counters_;
  std::set<Source> ignored_;
  double shortage_s_ = 0;  // behind this window's mean
  std::optional<Dip> dip_;
  double dip_until_s_ = 0, idle_spell_s_ = 0, lag_s_ = 0;
  std::optional<double> idled_at_s_;
  double rest_s_ = 0, blind_s_ = 0, waking_until_s_ = 0;
  int rests_in_a_row_ = 0;
  Rung rest_rung_ = kDefaultRung;
};

}  // namespace wattune
