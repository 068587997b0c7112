#include "base/units.hpp"

#include <cmath>
#include <initializer_list>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

struct Unit {
  std::string_view symbol;
  double scale;
};

double parse_quantity(std::string_view text, std::initializer_list<Unit> units, std::string_view expected) {
  const std::string written = lowercase(trim(text));
  for (const Unit& unit : units) {
    if (!written.ends_with(unit.symbol)) continue;
    const auto number = parse_number(trim(std::string_view(written).substr(0, written.size() - unit.symbol.size())));
    if (number && *number >= 0 && std::isfinite(*number * unit.scale)) return *number * unit.scale;
  }
  throw bad_input("'{}' is not {}", excerpt(text), expected);
}

// `units` runs from the largest to the smallest.
std::string scaled_text(std::optional<double> value, std::initializer_list<Unit> units) {
  if (!value) return "unknown";
  const Unit* unit = units.begin();
  while (unit + 1 != units.end() && std::abs(*value) < unit->scale) ++unit;
  const double scaled = *value / unit->scale;
  const int decimals = std::abs(scaled) < 10 ? 3 : std::abs(scaled) < 100 ? 2 : 1;
  return fmt::format("{:.{}f} {}", scaled, decimals, unit->symbol);
}

}  // namespace

double parse_duration_s(std::string_view text) {
  return parse_quantity(text,
                        {{"", 1},
                         {"ns", 1e-9},
                         {"us", 1e-6},
                         {"µs", 1e-6},
                         {"ms", 1e-3},
                         {"s", 1},
                         {"sec", 1},
                         {"m", 60},
                         {"min", 60},
                         {"h", 3600},
                         {"d", 86400}},
                        "a duration such as 250ms, 30s, 5min or 2h");
}

double parse_fraction(std::string_view text) {
  const double number = parse_quantity(text, {{"", 1}, {"%", 1}}, "a share such as 5%");
  if (trim(text).ends_with('%')) return number / 100;
  if (number >= 1) throw bad_input("'{0}' is ambiguous; write {0}% if you mean per cent", trim(text));
  return number;
}

std::optional<double> parse_limit(std::string_view text) {
  return lowercase(trim(text)) == "none" ? std::nullopt : std::optional(parse_fraction(text));
}

double parse_power_w(std::string_view text) {
  return parse_quantity(text, {{"", 1}, {"w", 1}, {"kw", 1e3}}, "a power such as 200W");
}

double parse_temperature_c(std::string_view text) {
  return parse_quantity(text, {{"", 1}, {"c", 1}, {"°c", 1}}, "a temperature such as 68C");
}

std::string duration_text(std::optional<double> seconds) {
  if (seconds >= 600 && std::isfinite(*seconds)) {
    const bool has_hours = std::round(*seconds) >= 3600;
    const double small = std::round(has_hours ? *seconds / 60 : *seconds);
    return fmt::format("{:.0f} {} {:02.0f} {}", std::floor(small / 60), has_hours ? "h" : "min", std::fmod(small, 60),
                       has_hours ? "min" : "s");
  }
  return scaled_text(seconds, {{"s", 1}, {"ms", 1e-3}, {"µs", 1e-6}});
}

std::string energy_text(std::optional<double> joules, std::optional<double> error_j) {
  if (joules && error_j) return energy_text(joules) + " ± " + energy_text(error_j);
  return scaled_text(joules, {{"MWh", 3.6e9}, {"kWh", 3.6e6}, {"kJ", 1e3}, {"J", 1}, {"mJ", 1e-3}});
}

std::string power_text(std::optional<double> watts) { return watts ? fmt::format("{:.1f} W", *watts) : "unknown"; }

std::string percent_text(std::optional<double> fraction) {
  // Adding 0 turns a rounded -0 into 0.
  return fraction ? fmt::format("{:.1f}%", std::round(*fraction * 1000) / 10 + 0.0) : "unknown";
}

}  // namespace wattune
