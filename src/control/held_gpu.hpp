#pragma once

#include "control/changes.hpp"
#include "control/clock_delay.hpp"
#include "control/lock_survey.hpp"
#include "control/lock_watch.hpp"
#include "control/protocol.hpp"

namespace wattune {

// What the client knows of a GPU's clock locks.
struct LockClaims {
  // The ceilings that the user named; an empty setting says that there are no locks. Nothing, if the user did not say.
  std::optional<Setting> found;
  // The clocks at an earlier moment when the GPU was at rest and nobody had it open.
  Setting rest;
};

// The guardian's logic for one GPU. It has no thread: whoever owns it calls `tick` as often as that asks.
class HeldGpu {
 public:
  // First undoes whatever a dead guardian's journal lists.
  HeldGpu(Gpu gpu, Journal& journal, Clock& clock, const JournalEntry& blank, LockClaims claims);
  HeldGpu(const HeldGpu&) = delete;
  HeldGpu& operator=(const HeldGpu&) = delete;

  bool recovered() const { return recovered_; }
  void test_permission() { controls_->test_permission(); }

  // Starts to look for locks on these knobs, and learns whether they can be set.
  void survey(const std::vector<std::string>& knobs);

  // A clock whose lock is still unknown is set as soon as the survey ends. Nothing is set above the ceiling, and knobs
  // that the setting does not name go back to what was found.
  void set(const Setting& wanted);

  // A power budget's ceilings. They hold below whatever is wanted, until others replace them.
  void cap(const Setting& caps);
  // For the next job of a GPU that a budget keeps held. Someone may have locked its clock since the last one.
  void forget_locks(LockClaims claims);

  // Watches the GPU. Gives the seconds after which to call it again.
  double tick();

  void restore();

  HoldStatus take_status();

  // The shell commands that would put these knobs back as they were found.
  std::vector<std::string> undo_commands(const std::vector<std::string>& knobs) const;

 private:
  // What is known about the lock on one clock.
  struct Lock {
    std::string control;
    std::optional<ControlValue> found;  // nothing while that is unknown
    std::optional<LockSurvey> survey;
    LockWatch watch;
    std::optional<double> ours_mhz;  // the lock of ours under which the survey began, if it is a second one

    bool is_surveying() const { return survey && !survey->is_done(); }
  };

  void begin_survey(const std::string& knob, Lock& lock);
  void take_claim(const std::string& knob, Lock& lock);
  void follow_survey(const std::string& knob, Lock& lock, const ClockSample& sample);
  void write_for_survey(const std::string& knob, Lock& lock, const ControlValue& value);
  void leave_lock_alone(const std::string& knob, Lock& lock);
  void end_survey(const std::string& knob, Lock& lock);
  void watch_own_lock(const std::string& knob, Lock& lock, const ClockSample& sample);
  void yield_to_others();
  Setting settable(const Setting& setting) const;
  void apply();
  void write_plan();

  std::map<std::string, ClockSample> sample_clocks(bool with_processes) const;
  std::string doubt_about(const Lock& lock) const;
  Snapshot as_found() const;
  Setting ceiling() const;

  Gpu gpu_;
  Clock& clock_;
  std::unique_ptr<Controls> controls_;
  JournalledChanges changes_;
  LockClaims claims_;
  Knobs knobs_;
  bool recovered_ = false;
  double held_since_s_;
  std::map<std::string, Lock> locks_;  // by knob
  Setting wanted_, caps_, applied_;
  ClockDelay delay_;  // of the core clock
};

}  // namespace wattune
