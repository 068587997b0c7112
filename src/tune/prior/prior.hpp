#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/recording.hpp"
#include "text/columns.hpp"

namespace wattune {

class Store;

// What --prior names.
struct PriorSources {
  std::vector<std::string> files;
  bool store = false;
  ColumnChoices columns;
};

// Each word is a file, "store" or "none". Without any, it is the store if `store_by_default`.
PriorSources parse_prior_sources(const std::vector<std::string>& words, bool store_by_default);

// Which earlier results bear on a search. A device is empty where the rows name none.
using Relevance = std::function<bool(const std::string& device, const std::string& workload)>;

// For a search over knobs.
Relevance other_workloads_on(std::string device, std::string workload);

inline constexpr std::size_t kMostStoredKnobRunsEach = 500, kMostStoredSettingsEach = 20'000;

// Earlier results that can guide searches: warm runs that succeeded, with only their settings, times and energies.
class PriorLibrary {
 public:
  void add_files(const PriorSources& sources);

  // The newest relevant runs, up to a fixed number.
  void add_store(const Store& store, const Relevance& relevant, std::size_t most_each);

  // Up to `most` recordings for a search on `device`: those with the most settings, and among equals the first added.
  // The user chose the files, so their rows that name no device are taken to be from the kind that is wanted.
  std::vector<Recording> select(const std::string& device, const Relevance& relevant, std::size_t most,
                                bool wants_same_device) const;

 private:
  struct Entry {
    Recording recording;
    bool from_file = false;
  };

  void add(std::vector<Measurement> runs, bool from_file);

  std::vector<Entry> entries_;
};

// For a --prior that turned out to hold nothing relevant.
void warn_of_empty_prior();

// The rows, from which `group_recordings` makes the same prior again.
std::vector<Measurement> rows_of(const std::vector<Recording>& prior);

}  // namespace wattune
