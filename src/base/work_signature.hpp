#pragma once

#include <algorithm>
#include <optional>

namespace wattune {

// How a job's work looks from outside: the range of a GPU's power and memory utilisation while it works steadily.
struct WorkSignature {
  struct Range {
    double low = 0, high = 0;

    bool operator==(const Range&) const = default;
  };

  std::optional<Range> power_w;
  std::optional<Range> memory_utilization;

  void widen(const WorkSignature& other) {
    for (const auto figure : {&WorkSignature::power_w, &WorkSignature::memory_utilization}) {
      if (!(other.*figure)) continue;
      const Range theirs = *(other.*figure), ours = (this->*figure).value_or(theirs);
      this->*figure = {std::min(ours.low, theirs.low), std::max(ours.high, theirs.high)};
    }
  }

  bool is_empty() const { return !power_w && !memory_utilization; }
  bool operator==(const WorkSignature&) const = default;
};

}  // namespace wattune
