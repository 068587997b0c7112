#pragma once

#include <mutex>

#include "live/glance.hpp"

namespace wattune {

// The steps that a loop reports, as marks, and how far they let the tuner go. Any thread may call it.
class StepCount {
 public:
  void step(double work, double now_s);
  // The loop turns to something else until it resumes or steps again.
  void pause();
  void resume();

  std::vector<Mark> take_marks();
  // Work that no step covers gets only the step that is safe for any work. A loop that has stopped gets none.
  Freedom freedom(double now_s) const;

 private:
  mutable std::mutex mutex_;
  std::vector<Mark> marks_;
  std::optional<double> stepped_at_s_;
  double usual_s_ = 0;
  bool is_paused_ = false, was_paused_ = false;
};

}  // namespace wattune
