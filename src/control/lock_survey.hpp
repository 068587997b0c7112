#pragma once

#include <optional>

#include "control/protocol.hpp"

namespace wattune {

// One look at one of a GPU's clocks.
struct ClockSample {
  double t_s = 0;
  unsigned mhz = 0;
  bool working = false;  // under a job's load, not just a desktop's
  bool resting = false;
  bool throttled = false;
  bool in_use = false;  // a program has it open, which can keep the clock up even at rest
};

// Finds a clock lock that the driver cannot read back. A clock below the top proves nothing, so this is an experiment:
// note the clock under load, have the lock removed, and see whether the clock rises. It does no I/O of its own.
class LockSurvey {
 public:
  LockSurvey(unsigned lowest_mhz, unsigned top_mhz) : lowest_mhz_(lowest_mhz), top_mhz_(top_mhz) {}

  void see(const ClockSample& sample);

  // True when the last sample made this the moment to remove the lock.
  bool wants_reset() const { return stage_ == Stage::ready; }
  void was_reset(double t_s);

  SurveyNeed needs() const;
  bool is_done() const { return stage_ == Stage::done; }
  // The lock may be gone already, and the answer is still open.
  bool is_under_way() const { return stage_ == Stage::reset; }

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
  enum class Stage { watching, ready, reset, done };

  void watch(const ClockSample& sample, double step_s);
  void judge(const ClockSample& sample, double step_s);
  double margin_mhz() const;
  bool is_top(unsigned mhz) const;
  bool is_single() const;
  bool rests_at_top() const { return unused_at_rest_ && is_top(rest_mhz_.value_or(0)) && peak_mhz_ == 0; }

  unsigned lowest_mhz_, top_mhz_;
  Stage stage_ = Stage::watching;
  std::optional<double> last_s_;

  std::optional<unsigned> rest_mhz_;  // the lowest seen as found
  bool unused_at_rest_ = false;
  double rested_s_ = 0;
  unsigned peak_mhz_ = 0;  // under load, as found
  double worked_s_ = 0, steady_s_ = 0;

  double reset_s_ = 0;
  double worked_since_reset_s_ = 0, level_since_reset_s_ = 0;
  int risen_samples_ = 0;
  std::optional<double> lower_since_s_;
  ControlValue lock_;
};

// Notices that someone else has replaced our own lock, from the clock under load.
class LockWatch {
 public:
  enum class Finding { ours, raised, lowered };

  explicit LockWatch(unsigned ceiling_mhz) : ceiling_mhz_(ceiling_mhz) {}

  Finding see(const ClockSample& sample);

 private:
  unsigned ceiling_mhz_;
  bool was_reached_ = false;  // until then, another clock says only that the card does not follow
  std::optional<double> above_since_s_, below_since_s_;
};

}  // namespace wattune
