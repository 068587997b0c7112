#pragma once

#include <string_view>
#include <vector>

#include "space/expression/object.hpp"

namespace wattune::python {

struct Token {
  // Keywords are symbols.
  enum class Type : std::uint8_t { literal, name, symbol, end } type;
  std::string_view spelling;
  Object literal;
};

// The last token is the end. `heap` keeps the texts.
std::vector<Token> tokenize(std::string_view text, Heap& heap);

}  // namespace wattune::python
