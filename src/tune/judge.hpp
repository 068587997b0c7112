#pragma once

#include "base/goal.hpp"
#include "tune/pairing.hpp"
#include "tune/taken_run.hpp"
#include "tune/verdict.hpp"

namespace wattune {

// A saving below this is not worth changing a GPU for.
inline constexpr double kLeastGain = 0.005;

// The only code that accepts a setting or states a saving. It compares the setting with the GPU as found, in runs
// that alternate between the two and that played no part in picking it.
class Judge {
 public:
  enum class Decision { undecided, accepted, too_slow, no_gain, unproven };

  struct Ruling {
    Decision decision = Decision::undecided;
    std::string reason;
    Effect effect;
    std::size_t blocks = 0;
  };

  // The two sides of a comparison. `bound` is the most by which the clocks allow the candidate to be slower.
  struct Case {
    Setting candidate, reference;
    std::optional<double> bound;
  };

  explicit Judge(Goal goal) : goal_(goal) {}

  // Decides from runs at the default whether the job idles enough for its working span to be judged on its own.
  void choose_span(const std::vector<TakenRun>& baseline);
  Figures figures_of(const Measurement& run) const;
  // The run with the time and energy that are judged.
  Measurement as_judged(Measurement run) const;

  void add(const TakenRun& taken);
  void interrupt() { runs_.interrupt(); }

  // With `most_blocks` it gives up once that many cannot settle the case.
  Ruling rule(const Case& which, std::optional<std::size_t> most_blocks) const;

  // For rows that are taken as exact.
  Effect exact_effect(const Measurement& row, const Measurement& reference) const;

  Scatter time_scatter() const;
  Scatter power_scatter() const;

  // How far below the limit a slowdown must lie to be likely to pass, with this many runs on each side.
  double room_needed(double runs_each) const;

 private:
  std::size_t number_of(const Setting& setting) const;
  // Of power and time, each raised to its exponent.
  std::optional<Estimate> product_ratio(const PairedRuns::Pairing& pairing, const Case& which, double power_exponent,
                                        double time_exponent, double confidence) const;
  LogRatio time_ratio(const PairedRuns::Pairing& pairing) const;
  double meter_error(const PairedRuns::Pairing& pairing) const;
  Effect effect_of(const PairedRuns::Pairing& pairing, const Case& which) const;

  Goal goal_;
  bool judges_working_span_ = false;
  std::map<Setting, std::size_t> numbers_;
  PairedRuns runs_;
};

}  // namespace wattune
