#include "text/unit_names.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.hpp"

namespace wattune {
namespace {

constexpr auto kTimeUnits = std::to_array<std::string_view>({"s", "sec", "second", "seconds"});
constexpr auto kOtherUnits =
    std::to_array<std::string_view>({"%", "w", "j", "hz", "b", "byte", "cycle", "inst", "sector", "sectors", "request",
                                     "warp", "thread", "block", "register", "cluster", "sm", "pass", "branches"});
constexpr auto kUnitPrefixes = std::to_array<std::pair<std::string_view, double>>({{"", 1},
                                                                                   {"n", 1e-9},
                                                                                   {"u", 1e-6},
                                                                                   {"\u00b5", 1e-6},
                                                                                   {"\u03bc", 1e-6},
                                                                                   {"m", 1e-3},
                                                                                   {"k", 1e3},
                                                                                   {"K", 1e3},
                                                                                   {"M", 1e6},
                                                                                   {"G", 1e9},
                                                                                   {"T", 1e12}});

std::optional<double> scale_among(std::string_view unit, std::span<const std::string_view> bases) {
  for (const auto& [prefix, scale] : kUnitPrefixes) {
    if (unit.starts_with(prefix) && std::ranges::count(bases, lowercase(unit.substr(prefix.size()))) > 0) return scale;
  }
  return std::nullopt;
}

std::optional<double> simple_unit_scale(std::string_view unit) {
  const auto seconds = seconds_per(unit);
  return seconds ? seconds : scale_among(unit, kOtherUnits);
}

}  // namespace

// No time is in megaseconds, so letter case cannot matter here.
std::optional<double> seconds_per(std::string_view unit) { return scale_among(lowercase(unit), kTimeUnits); }

std::optional<double> unit_scale(std::string_view unit) {
  const std::size_t slash = unit.find('/');
  const auto scale = simple_unit_scale(unit.substr(0, slash));
  if (!scale || slash == std::string_view::npos) return scale;
  return *scale / simple_unit_scale(unit.substr(slash + 1)).value_or(1);
}

}  // namespace wattune
