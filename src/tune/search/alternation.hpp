#pragma once

#include "tune/search/scatter.hpp"
#include "tune/search/verdict.hpp"

namespace wattune {

// A saving below this is not worth changing a GPU for.
inline constexpr double kLeastGain = 0.005;

// Runs one candidate against the default and decides. Each block is default, candidate, candidate, default, so that
// steady drift weighs on both alike.
class Alternation {
 public:
  static constexpr std::size_t kBlockRuns = 4;

  enum class Decision { undecided, accepted, too_slow, no_gain };

  // `earlier` is the scatter of the runs before these.
  Alternation(Setting candidate, Goal goal, RunScatter earlier);

  const Setting& candidate() const { return candidate_; }
  bool wants_default() const;
  bool between_blocks() const { return runs() % kBlockRuns == 0; }

  // The usable run of the setting that was wanted.
  void add(const Measurement& run);

  // After a pause, the runs of a block would no longer be neighbours in time.
  void drop_open_block();

  Decision decision() const { return decision_; }
  RunScatter scatter() const;

  // Needs at least one block.
  Verdict verdict() const;

  // The most pairs that a figure with this run-to-run deviation is given.
  static std::size_t pairs_for(double deviation);

  // How far below the limit a setting's true slowdown must lie for it to be likely to pass.
  static double room_needed(const Scatter& time);

 private:
  std::size_t runs() const { return at_default_.size() + at_candidate_.size() + open_block_.size(); }
  double meter_error() const;
  Decision decide() const;

  Setting candidate_;
  Goal goal_;
  RunScatter earlier_;
  Runs at_default_, at_candidate_;
  std::vector<Measurement> open_block_;
  Decision decision_ = Decision::undecided;
};

}  // namespace wattune
