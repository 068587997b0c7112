#pragma once

#include <optional>

#include "control/clock_sample.hpp"
#include "control/protocol.hpp"

namespace wattune {

// Finds a clock lock that the driver cannot read back. A clock below the top proves nothing, so this is an experiment:
// note the clock under load, have the lock removed, and see whether the clock rises. It does no I/O of its own.
//
// A clock that does not rise may also mean that the removal has not arrived yet. So the lock is first replaced by a
// probe, which is a lock of ours a little lower. The removal has arrived when the clock leaves the probe.
class LockSurvey {
 public:
  // The clocks are those that the card lists, ascending. Without a probe, the removal gets the longest time to arrive.
  LockSurvey(std::vector<unsigned> clocks, bool may_probe)
      : clocks_(std::move(clocks)), lowest_mhz_(clocks_.front()), top_mhz_(clocks_.back()), may_probe_(may_probe) {}

  void see(const ClockSample& sample);

  // The lock to write, if the last sample made this the moment for one. An empty lock is the removal.
  std::optional<ControlValue> next_write() const;
  void was_written(double t_s);
  bool has_probed() const { return probe_mhz_.has_value(); }

  SurveyNeed needs() const;
  bool is_done() const { return stage_ == Stage::done; }
  // The lock may be gone already, and the answer is still open.
  bool is_under_way() const { return stage_ > Stage::ready && !is_done(); }

  // The lock that was found, or none.
  const ControlValue& lock() const { return lock_; }
  // What the lock would be, if there is one.
  ControlValue suspected_lock() const;
  // Power or heat has held the clock down throughout. A lock above it could not show, so none may be removed.
  bool is_blind() const;

  // A lock's floor shows only when the GPU later rests lower without it. `ceiling_mhz` is that of our own lock, whose
  // floor is the lowest clock. True if this sample changed `lock()`.
  bool see_without_floor(const ClockSample& sample, unsigned ceiling_mhz);

 private:
  enum class Stage { watching, ready, probing, probed, reset, done };

  void watch(const ClockSample& sample, double step_s);
  void follow_probe(const ClockSample& sample);
  void judge(const ClockSample& sample, double step_s);
  bool shows_floor_gone(const ClockSample& sample) const;
  std::optional<unsigned> choose_probe() const;
  double margin_mhz() const;
  bool is_top(unsigned mhz) const;
  bool is_single() const;
  bool rests_at_top() const { return unused_at_rest_ && is_top(rest_mhz_.value_or(0)) && peak_mhz_ == 0; }

  std::vector<unsigned> clocks_;
  unsigned lowest_mhz_, top_mhz_;
  bool may_probe_;
  Stage stage_ = Stage::watching;
  std::optional<double> last_s_;

  std::optional<unsigned> rest_mhz_;  // the lowest seen as found
  bool unused_at_rest_ = false;
  double rested_s_ = 0;
  unsigned peak_mhz_ = 0;  // under load, as found
  double worked_s_ = 0, steady_s_ = 0;

  std::optional<unsigned> probe_mhz_;
  bool has_probe_shown_ = false;
  double first_write_s_ = 0, last_write_s_ = 0;
  std::optional<double> arrived_s_;  // of the removal
  double worked_since_arrival_s_ = 0, level_since_arrival_s_ = 0;
  int risen_samples_ = 0;
  std::optional<double> lower_since_s_;
  ControlValue lock_;
};

}  // namespace wattune
