#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/goal.hpp"
#include "base/recording.hpp"
#include "tune/prior/posterior.hpp"
#include "tune/search/improvement.hpp"
#include "tune/searcher.hpp"

namespace wattune {

struct KnobProblem {
  std::vector<Setting> candidates;  // with the default among them
  Setting default_setting;
  Goal goal;
  std::size_t budget = 6;  // distinct settings, the default included
  std::uint64_t seed = 0;
  std::vector<Recording> prior;  // other workloads on the same GPU model, at any settings; the most useful first
  bool stops_early = false;      // once no setting is likely to gain half a point, where trials cost time
};

// Searches clocks and power limits, guided by how time and power can physically depend on them.
class KnobSearch : public Searcher {
 public:
  explicit KnobSearch(KnobProblem problem);

  std::optional<Setting> reference() const override { return problem_.default_setting; }
  bool varies_only_knobs() const override { return true; }
  std::vector<Setting> knob_settings() const override { return problem_.candidates; }

  bool is_done() override { return !ask(); }
  std::vector<Setting> propose(std::size_t most) override;
  void tell(const Measurement& measurement) override;
  void expect_noise(Noise noise, double margin) override;
  std::vector<Prospect> prospects() const override;

  // The one setting that it would propose.
  std::optional<Setting> ask();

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
  const std::vector<double>& scores();
  Promise promise_at(const Posterior& posterior, std::size_t point, double cost_to_beat) const;
  double distance_from_tried(std::size_t point) const;
  double chance_of_running(std::size_t point) const;

  KnobProblem problem_;
  std::map<Setting, std::size_t> index_;
  Grid grid_;
  std::vector<Curve> prior_;  // empty until the default has run
  double default_wall_s_ = 0;
  std::map<std::size_t, Tally> tried_;
  std::vector<double> scores_;  // of trying each point next; empty when they are out of date
  std::optional<std::size_t> far_trial_;
  Noise noise_;
  double margin_ = 0;
};

}  // namespace wattune
