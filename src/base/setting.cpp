#include "base/setting.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wattune {

bool is_knob(std::string_view name) { return std::find(kKnobs.begin(), kKnobs.end(), name) != kKnobs.end(); }

Value parse_value(std::string_view text) {
  const auto number = parse_number(text);
  if (number && number_text(*number) == text) return *number;
  return std::string(text);
}

std::string to_text(const Value& value) {
  const double* number = std::get_if<double>(&value);
  return number != nullptr ? number_text(*number) : std::get<std::string>(value);
}

Setting parse_setting(std::string_view text) {
  Setting setting;
  for (const std::string_view part : split(text, ',')) {
    const std::size_t equals = part.find('=');
    std::string name(trim(part.substr(0, equals)));
    if (equals == std::string_view::npos || name.empty()) {
      throw bad_input("'{}' is not NAME=VALUE; a setting looks like core_mhz=900,power_limit_w=200", excerpt(part));
    }
    const std::string_view written = trim(part.substr(equals + 1));
    Value value = parse_value(written);
    if (is_knob(lowercase(name))) {
      name = lowercase(name);
      const auto number = parse_number(written);
      if (!number || *number <= 0) throw bad_input("{} needs a positive number, not '{}'", name, excerpt(written));
      value = *number;
    }
    if (!setting.emplace(name, value).second) throw bad_input("{} is given twice in '{}'", name, excerpt(text));
  }
  return setting;
}

std::string to_text(const Setting& setting) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : setting) parts.push_back(name + "=" + to_text(value));
  return join(parts, ",");
}

std::string setting_text(const Setting& setting) { return setting.empty() ? "as found" : to_text(setting); }

Setting without_knobs(Setting setting) {
  std::erase_if(setting, [](const auto& entry) { return is_knob(entry.first); });
  return setting;
}

std::string setting_key(const Setting& setting) {
  std::string key;
  for (const auto& [name, value] : setting) {
    if (!is_knob(name)) key.append(name).append(1, '\0').append(to_text(value)).append(1, '\0');
  }
  return key;
}

std::optional<double> number_in(const Setting& setting, std::string_view name) {
  const auto found = setting.find(name);
  if (found == setting.end() || !std::holds_alternative<double>(found->second)) return std::nullopt;
  return std::get<double>(found->second);
}

}  // namespace wattune
