// What tuning would be likely to save, for a job that could only be watched.
#pragma once

#include "base/estimate.hpp"
#include "base/goal.hpp"

namespace wattune {

// From the memory's utilisation while the job worked, a fraction. The range is meant to hold for four jobs in five.
// Nothing for a goal that it was not fitted for.
std::optional<Estimate> likely_saving(double memory_utilization, const Goal& goal);

}  // namespace wattune
