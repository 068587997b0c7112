#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wattune {

// "250ms", "30s", "5min", "2h"; a bare number is seconds.
double parse_duration_s(std::string_view text);

// "5%" or "0.05". A bare number from 1 up could mean either, and is refused.
double parse_fraction(std::string_view text);

// Reads a slowdown limit: a share such as "5%", or "none".
std::optional<double> parse_limit(std::string_view text);

// "200W", "1.2kW"; a bare number is watts.
double parse_power_w(std::string_view text);

// "68C"; a bare number is degrees Celsius.
double parse_temperature_c(std::string_view text);

// For people: three or four digits and a fitting unit, or "unknown".
std::string duration_text(std::optional<double> seconds);
std::string energy_text(std::optional<double> joules, std::optional<double> error_j = std::nullopt);
std::string power_text(std::optional<double> watts);
std::string percent_text(std::optional<double> fraction);

}  // namespace wattune
