#pragma once

#include "live/policy/load_model.hpp"
#include "live/server/metrics_page.hpp"

namespace wattune {

// A server's energy and latencies, each against the default's at equal load.
class LoadComparison {
 public:
  // What happened between two readings of the page.
  struct Interval {
    ServerReading change;
    double seconds = 0, joules = 0;
    double bound = 0;  // of the clock, which is 0 at the default
  };

  void add(const Interval& interval);
  // The same for a planned look at the default, which ends with `end_look`. It stands for `period_s` of the server's
  // time.
  void add_to_look(const Interval& interval, double period_s);
  void end_look();
  // The server may now run another model, of which the evidence so far says nothing.
  void start_again();

  // Over all the time so far. The slowdown is that of the kind of latency that has suffered most.
  std::optional<Estimate> saved_j() const;
  std::optional<Estimate> slowdown() const;

  // The largest bound of the clock that the evidence shows to keep every mean latency within the limit.
  double bound_within(double limit) const;

 private:
  struct Kind {
    LoadModel model;
    double default_amount = 0;
  };

  void end_block();

  Estimate earlier_saved_j_;
  LoadModel energy_;
  std::map<LatencyKind, Kind> kinds_;
  Interval block_;
  double block_period_s_ = 0;  // above 0 while the block is part of a look
};

}  // namespace wattune
