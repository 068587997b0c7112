#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/json.hpp"

namespace wattune {

// An object that a user wrote, read field by field. Names match in any letter case, and with - for _.
class Fields {
 public:
  // `where` starts every error.
  Fields(Json object, std::string where);

  const Json* find(std::string_view name);

  template <class T>
  std::optional<T> get(std::string_view name) {
    const Json* value = find(name);
    if (value == nullptr) return std::nullopt;
    try {
      return value->get<T>();
    } catch (const Json::exception&) {
      throw error(name, fmt::format("{} is the wrong kind of value", excerpt(json_text(*value))));
    }
  }

  template <class T>
  T require(std::string_view name) {
    if (auto value = get<T>(name)) return std::move(*value);
    throw error(name, "it is missing");
  }

  // A misspelt name must not pass as a default.
  void refuse_unread() const;

  Error error(std::string_view name, std::string_view problem) const;

 private:
  Json object_;
  std::string where_;
  std::set<std::string> read_;
};

}  // namespace wattune
