#pragma once

#include "live/driver.hpp"
#include "live/step_tally.hpp"
#include "live/witness/activity_signal.hpp"
#include "live/witness/printed_progress.hpp"
#include "tune/controller.hpp"

namespace wattune {

// Turns a job that knows nothing of Wattune into the controller's windows. It counts work in what the job prints, or
// else in the GPU's activity. It reads no clock, so it runs in simulated time too.
class JobDriver : public WatchDriver {
 public:
  // `printed` is null where the job's output cannot be seen. The job has already worked for `worked_s` at the default.
  JobDriver(const TuningProblem& problem, Instruments& gpus, const Delays& delays, PrintedProgress* printed,
            double worked_s);

  void tick(const Glance& glance) override;
  DriverStatus status() const override;

 private:
  // The window that is being taken.
  struct Open {
    enum class Stage { leading_in, measuring, settling, measured };

    Plan plan;
    Glance start;
    std::optional<FollowedCounter> counted_from;
    double open_at_s = 0, close_at_s = 0, idle_s = 0;
    // For this long, the counted work still ran at the setting before.
    double carried_over_s = 0;
    Stage stage = Stage::leading_in;
    Measurement span;
  };

  void follow(std::optional<FollowedCounter> counter);
  void begin_window();
  void advance_span();
  void choose_activity(const Open& open);
  void end_window();
  std::optional<double> printed_pace_s(const Open& open) const;
  void pass_uncounted();
  void apply(const Setting& setting);

  Controller controller_;
  Instruments& gpus_;
  Delays delays_;
  PrintedProgress* printed_;
  bool trusts_signals_;

  std::optional<Glance> now_;
  Glance charged_until_;
  std::optional<FollowedCounter> counter_;
  std::optional<ActivitySignal> activity_;  // chosen afresh with each baseline
  Setting setting_;
  std::optional<Open> open_;
  PauseHabit pauses_;
  std::optional<double> last_pace_s_, default_pace_s_;
  Phase phase_ = Phase::baseline;
};

}  // namespace wattune
