#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/goal.hpp"

namespace wattune {

// Deviations of the logarithm over one run. Zero in a replay, whose rows are exact.
struct Noise {
  double time = 0;
  double energy = 0;
};

// What a setting is expected to bring, judged by all runs together.
struct Prospect {
  Setting setting;
  double slowdown = 0;
  double chance_allowed = 0;
  double gain = 0;  // the expected share of the default's cost that it saves, counting 0 where it breaks the limit
  bool was_tried = true;
};

// Whether the run finished and has every figure that the goal needs.
bool is_usable(const Measurement& measurement, const Goal& goal);

// Proposes settings, and is told their measurements. It never accepts one: that is the judge's work.
class Searcher {
 public:
  virtual ~Searcher() = default;

  // What the others are compared with: the GPU as found. A search of parameters may have none, or know it only late.
  virtual std::optional<Setting> reference() const = 0;
  // Whether the settings differ in GPU knobs alone, so that each does the same work.
  virtual bool varies_only_knobs() const = 0;
  // Those that it could be asked to try besides its own proposals.
  virtual std::vector<Setting> knob_settings() const { return {}; }

  // Whether it has nothing more to propose.
  virtual bool is_done() = 0;
  // Settings that may run at the same time; none once it is done.
  virtual std::vector<Setting> propose(std::size_t most) = 0;
  // Whether the last proposal has to run on one board, to be compared closely.
  virtual bool wants_one_board() const { return false; }

  virtual void tell(const Measurement& measurement) = 0;
  // How much measurements scatter, and how far below the slowdown limit to aim.
  virtual void expect_noise(Noise /*noise*/, double /*margin*/) {}

  // The settings other than the reference that have not failed, the highest gain first.
  virtual std::vector<Prospect> prospects() const = 0;
};

}  // namespace wattune
