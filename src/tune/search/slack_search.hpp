#pragma once

#include <memory>

#include "tune/searcher.hpp"

namespace wattune {

// Adds to a search for one common clock the settings in which GPUs that wait for others run lower still. It learns how
// much they wait from the counters of the default's windows.
std::unique_ptr<Searcher> with_slack(std::unique_ptr<Searcher> common, const Goal& goal);

}  // namespace wattune
