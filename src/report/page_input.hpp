#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/watch_record.hpp"
#include "results/archive.hpp"
#include "store/store.hpp"
#include "text/columns.hpp"

namespace wattune {

using RunList = std::vector<Measurement>;

// What `wattune report` draws from. It has no warm-up runs.
struct PageInput {
  std::vector<RunList> workloads;  // each of one device, in the order first seen
  // For each stored benchmark, the runs of each cell, by point and then by cell.
  std::map<std::size_t, std::map<std::pair<std::size_t, std::size_t>, RunList>> benchmarks;
  std::vector<Best> bests;
  std::vector<PowerProfile> profiles;
  // The runs of `auto`, the newest first. Only the first `kMostTimelines` are sure to have their timelines.
  std::vector<WatchRecord> watches;
  static constexpr std::size_t kMostTimelines = 100;
};

// From these files and stores or, without any, from the store.
PageInput load_page_input(const std::vector<std::string>& paths, const ColumnChoices& columns,
                          const StoreFilter& filter);

// Simulated if any run is, else recorded if any is.
Origin least_direct_origin(const RunList& runs);

}  // namespace wattune
