#pragma once

#include <functional>
#include <optional>

#include "live/step_tally.hpp"
#include "meter/meter.hpp"

namespace wattune {

// The shortest span amid work whose energy these sensors resolve.
double shortest_window_s(const Meter& meter);

// Groups a loop's steps into windows that the sensor can resolve, without ever waiting for it.
class StepWindows {
 public:
  StepWindows(const std::vector<Gpu>& gpus, std::function<void()> sync);

  // Plans the next window. After a change of setting, it starts only once the sensors have forgotten the old one.
  void begin(const Plan& plan, bool setting_changed);

  // Now and then gives a window. Until then the setting must stay as it is.
  std::optional<Window> step(double work);

  // The loop has just spent this long on something else, perhaps at another setting.
  void leave_out(double seconds);

  double drawn_j() const { return meter_.drawn_j(); }

 private:
  enum class Stage { leading_in, open, settling };

  Window finish();

  Meter meter_;
  std::function<void()> sync_;
  double clock_delay_s_;
  Plan plan_;
  Stage stage_ = Stage::leading_in;
  double lead_in_until_s_ = 0, last_step_s_ = 0;
  double steps_outside_ = 0, left_out_s_ = 0;
  SpanId span_ = 0;
  std::optional<StepTally> tally_;
  PauseHabit pauses_;
};

}  // namespace wattune
