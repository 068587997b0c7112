// What can be read off whole recordings, to judge a search or a model against.
#pragma once

#include <optional>
#include <span>

#include "base/goal.hpp"
#include "base/recording.hpp"

namespace wattune {

double slowdown_of(const Measurement& run, const Measurement& at_default);
std::optional<double> saving_of(const Measurement& run, const Measurement& at_default, const Goal& goal);

// The cheapest row within the limit; the default wins a tie. Null when no row ran.
const Measurement* best_row(const Recording& recording, const Goal& goal);

struct FixedSetting {
  Setting setting;
  double saving = 0;  // the mean over the workloads
};

// The one setting that serves all these workloads of a device best while keeping each one's limit.
FixedSetting best_fixed_setting(std::span<const Recording> recordings, const Goal& goal);

}  // namespace wattune
