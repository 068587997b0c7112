#pragma once

namespace wattune {

// Time is passed in, so that logic which waits can be tested without sleeping.
class Clock {
 public:
  virtual ~Clock() = default;

  // Seconds from an arbitrary start. It never goes back.
  virtual double now_s() const = 0;
  virtual void sleep_for_s(double seconds) = 0;
};

// A simulated clock, whose time moves only when a caller sleeps.
class SimulatedClock : public Clock {
 public:
  double now_s() const override { return now_s_; }
  void sleep_for_s(double seconds) override { now_s_ += seconds > 0 ? seconds : 0; }

 private:
  double now_s_ = 1000;
};

}  // namespace wattune
