#pragma once

#include <set>

#include "base/json.hpp"
#include "store/store.hpp"

namespace wattune {

// The searches that one tuning has begun, one on each board that its task was given. A run travels between stores as
// a line with its `board`, `role` and `run`; a search's first line also has the `state` that it began with.
class BoardStudies {
 public:
  // `tuning` tells this tuning from all others in the store.
  BoardStudies(Store& store, std::string tuning);

  // A line may be handed in again.
  void add(const Json& line);
  std::vector<Json> lines() const;

 private:
  Store& store_;
  std::string tuning_;
  std::set<std::string> boards_;
};

}  // namespace wattune
