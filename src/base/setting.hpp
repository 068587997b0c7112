#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace wattune {

inline constexpr const char* kCoreMhz = "core_mhz";
inline constexpr const char* kMemMhz = "mem_mhz";
inline constexpr const char* kPowerLimitW = "power_limit_w";
inline constexpr std::array<const char*, 3> kKnobs{kCoreMhz, kMemMhz, kPowerLimitW};

bool is_knob(std::string_view name);

using Value = std::variant<double, std::string>;

// Device knobs and program parameters, by name.
using Setting = std::map<std::string, Value, std::less<>>;

// Reads the text as a number only if that loses nothing, so "007" and "1.0" stay as they were typed.
Value parse_value(std::string_view text);
std::string to_text(const Value& value);

// "core_mhz=900,power_limit_w=200".
Setting parse_setting(std::string_view text);
std::string to_text(const Setting& setting);

// The same text for messages, in which an empty setting reads "as found".
std::string setting_text(const Setting& setting);

Setting without_knobs(Setting setting);

// A key that is equal for two settings if their program parameters are equal. It ignores the knobs.
std::string setting_key(const Setting& setting);

// Empty when the setting lacks the name, or holds text there.
std::optional<double> number_in(const Setting& setting, std::string_view name);

}  // namespace wattune
