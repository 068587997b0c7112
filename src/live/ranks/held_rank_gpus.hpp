#pragma once

#include "control/ownership.hpp"
#include "live/ranks/rank_gpus.hpp"
#include "meter/meter.hpp"

namespace wattune {

// On each machine, one rank holds and measures the GPUs of all the ranks there.
class HeldRankGpus : public RankGpus {
 public:
  // The job's GPUs are looked for among all that the machine shows, whichever the rank itself may use.
  explicit HeldRankGpus(LoopJob job);

  bool is_holder() override;
  Traits traits() override;
  void open_span() override;
  void close_span() override;
  std::optional<Measurement> take_span() override;
  double drawn_j() const override;
  void prepare(Measurement& as_found) override;
  void apply(const GpuClocks& clocks, const Setting& setting, const Setting& as_found) override;
  LoopController begin_tuning(const Measurement& as_found, double worked_s) override;

 private:
  bool should_try_to_hold() const;
  void take_own_gpus(Measurement& first);

  LoopJob job_;
  std::optional<bool> is_holder_;
  std::optional<Meter> meter_;
  std::unique_ptr<GpuHold> hold_;
  SpanId span_ = 0;
  Traits traits_;
};

}  // namespace wattune
