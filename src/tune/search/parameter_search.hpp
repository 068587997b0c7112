#pragma once

#include <cstdint>
#include <memory>

#include "base/goal.hpp"
#include "base/recording.hpp"
#include "space/space.hpp"
#include "tune/search/search.hpp"

namespace wattune {

enum class Strategy { guided, random, exhaustive };
inline constexpr Names<Strategy, 3> kStrategyNames{"a strategy", {"guided", "random", "exhaustive"}};

struct ParameterProblem {
  Space space;  // may include knobs
  // The slowdown limit is against the default or, without one, against the fastest setting tried.
  Goal goal;
  std::optional<Setting> default_setting;  // tried first
  std::size_t budget = 50;                 // distinct settings; an exhaustive search ignores it
  std::uint64_t seed = 0;
  Strategy strategy = Strategy::guided;
  std::vector<Recording> prior;  // the same workload on other devices
};

// Searches a program's parameters. It may be asked several times before it is told, for a batch, and may be told of
// settings that it did not ask for, as when a tuning resumes. It never asks for a setting twice.
std::unique_ptr<Search> make_parameter_search(ParameterProblem problem);

}  // namespace wattune
