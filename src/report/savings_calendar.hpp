// Adds up what `auto` has saved, by week and by month.
#pragma once

#include "base/json.hpp"
#include "base/watch_record.hpp"

namespace wattune {

// `weeks` and `months`, the newest first. Weeks begin on Monday, in UTC. A run that spans several is shared out by its
// time in each, and simulated runs are left out.
Json savings_calendar(const std::vector<WatchRecord>& records);

// The latest of those, as a table; empty if there are none.
std::string savings_calendar_text(const Json& calendar);

}  // namespace wattune
