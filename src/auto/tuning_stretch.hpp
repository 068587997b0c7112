#pragma once

#include "auto/held_instruments.hpp"
#include "auto/watch_options.hpp"
#include "live/witness/printed_progress.hpp"

namespace wattune {

// One unbroken stretch of tuning on a fixed set of GPUs. Trouble is thrown, and dropping it puts the GPUs back.
class TuningStretch {
 public:
  struct Start {
    std::unique_ptr<GpuHold> hold;
    PrintedProgress* printed = nullptr;
    bool spans_machines = false;
    double worked_s = 0;  // at the default, just before
  };

  TuningStretch(const WatchOptions& options, Meter& meter, Start start);

  void tick(const Glance& glance, double passed_s);
  // Nothing while it is still finding out what the default is.
  std::optional<DriverStatus> status() const;

 private:
  void prepare(const Glance& glance);
  void start_driver(const Measurement& as_found);

  const WatchOptions& options_;
  Start start_;
  HeldInstruments instruments_;
  Delays delays_;
  double span_worked_s_ = 0, next_question_s_ = 0, next_check_in_s_ = 0;
  bool is_closing_ = false;
  std::unique_ptr<WatchDriver> driver_;
};

}  // namespace wattune
