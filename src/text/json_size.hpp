#pragma once

#include "base/held_values.hpp"
#include "base/json.hpp"

namespace wattune {

// What keeping this costs, for HeldValues.
inline std::size_t values_in_json(const Json& json) {
  std::size_t values = 1;
  if (json.is_string()) return values + values_in(json.get_ref<const std::string&>());
  if (!json.is_structured()) return values;
  for (auto member = json.begin(); member != json.end(); ++member) {
    values += values_in_json(*member) + (json.is_object() ? values_in(member.key()) : 0);
  }
  return values;
}

}  // namespace wattune
