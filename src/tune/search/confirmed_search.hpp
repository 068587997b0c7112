#pragma once

#include <optional>
#include <vector>

#include "tune/search/alternation.hpp"
#include "tune/search/candidate.hpp"
#include "tune/search/default_watch.hpp"
#include "tune/search/knob_search.hpp"

namespace wattune {

enum class Phase { warm_up, baseline, search, confirm };
inline constexpr Names<Phase, 4> kPhaseNames{"a phase", {"warm_up", "baseline", "search", "confirm"}};

// A search over noisy runs. It accepts a setting only after alternating it with the default.
class ConfirmedSearch : public Search {
 public:
  explicit ConfirmedSearch(KnobProblem problem);

  std::optional<Setting> ask() override;
  void tell(const Measurement& measurement) override;

  // What the run that `ask` has just named is for.
  Phase phase() const;

  // Takes up a run from an earlier, unfinished tuning, in the order they were taken, or the cold first run.
  // Runs that were interrupted, and failures at the default, are passed over.
  void recall(Phase phase, const Measurement& measurement);

  // Says how many more runs there is time for, so that the search ends early enough to confirm what it has.
  void limit_runs(std::size_t runs_left);

  // False while the search or the confirmation has more to do than there was time for.
  bool finished() const;

  Verdict verdict() const;

  // How many runs a steady job takes in all.
  static std::size_t expected_runs(std::size_t budget);

 private:
  struct Step {
    Phase phase;
    bool at_default;
  };

  std::optional<Step> next_step() const;
  std::optional<Step> next_step_within(std::size_t runs_left) const;
  bool baseline_complete() const;

  void take(Phase phase, const Measurement& run);
  void take_default(Phase phase, const Measurement& run);
  void take_other(Phase phase, const Measurement& run);
  void begin_search();
  void add_to_alternation(const Measurement& run);
  void end_alternation();
  void reconsider();

  Setting default_;
  Goal goal_;
  KnobSearch search_;
  DefaultWatch watch_;
  std::optional<std::size_t> runs_left_;

  bool warm_ = false;
  std::vector<Measurement> baseline_;
  bool searching_ = false;      // the baseline is over
  bool check_default_ = false;  // the last run casts doubt on the job itself
  bool default_ran_last_ = true;
  RunScatter scatter_;

  std::optional<Setting> candidate_;  // the next to confirm
  std::optional<Alternation> alternation_;
  Rejections rejected_;
  std::optional<Verdict> confirmed_;
};

}  // namespace wattune
