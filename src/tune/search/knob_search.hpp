#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/goal.hpp"
#include "base/recording.hpp"
#include "tune/prior/posterior.hpp"
#include "tune/search/search.hpp"

namespace wattune {

struct KnobProblem {
  std::vector<Setting> candidates;  // with the default among them
  Setting default_setting;
  Goal goal;
  std::size_t budget = 6;  // distinct settings, the default included
  std::uint64_t seed = 0;
  std::vector<Recording> prior;  // other workloads on the same GPU model, at any settings; the most useful first
};

// Run-to-run deviations of the logarithm. Zero in a replay, whose rows are exact.
struct Noise {
  double time = 0;
  double energy = 0;
};

// A setting that was tried, judged by all runs together.
struct Prospect {
  Setting setting;
  double slowdown = 0;
  double chance_allowed = 0;
  double gain = 0;  // the expected share of the default's cost that it saves, counting 0 where it breaks the limit
};

// Whether the run finished and has every figure that the goal needs.
bool is_usable(const Measurement& measurement, const Goal& goal);

// Searches clocks and power limits, guided by how time and power can physically depend on them.
class KnobSearch : public Search {
 public:
  explicit KnobSearch(KnobProblem problem);

  std::optional<Setting> ask() override;
  void tell(const Measurement& measurement) override;

  // For live runs: how much they scatter, and how far below the slowdown limit to aim.
  void expect_noise(Noise noise, double margin);

  // The settings other than the default that ran and never failed, the highest gain first.
  std::vector<Prospect> prospects() const;

  // Whether `ask` has nothing more to name.
  bool done() const;

 private:
  // Sums of logarithms over the runs of one setting.
  struct Tally {
    double runs = 0, log_time = 0;
    double metered_runs = 0, log_power = 0;
    bool failed = false;
    std::optional<double> stopped_after_s;
  };

  void draw_prior(const Measurement& at_default);
  void add_other_workloads(double host_share);
  Evidence evidence() const;
  std::vector<Prospect> prospects(const Posterior& posterior) const;
  double chance_of_running(std::size_t point) const;

  KnobProblem problem_;
  std::map<Setting, std::size_t> index_;
  Grid grid_;
  std::vector<Curve> prior_;  // empty until the default has run
  double default_wall_s_ = 0;
  std::map<std::size_t, Tally> tried_;
  Noise noise_;
  double margin_ = 0;
};

}  // namespace wattune
