#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wattune {

// The spelling of each value of an enumeration that counts from 0, for files and the command line.
template <class Enum, std::size_t N>
struct Names {
  std::string_view what;
  std::array<std::string_view, N> names;

  std::string of(Enum value) const { return std::string(names.at(static_cast<std::size_t>(value))); }

  std::optional<std::string> of(std::optional<Enum> value) const {
    return value ? std::optional(of(*value)) : std::nullopt;
  }

  Enum parse(std::string_view text) const {
    const std::string wanted = lowercase(trim(text));
    for (std::size_t i = 0; i < N; ++i) {
      if (lowercase(names[i]) == wanted) return static_cast<Enum>(i);
    }
    throw bad_input("'{}' is not {}; use one of {}", excerpt(text), what, join({names.begin(), names.end()}, ", "));
  }
};

}  // namespace wattune
