#pragma once

#include "text/text_input.hpp"

namespace wattune {

// Python writes NaN, Infinity and -Infinity, which JSON lacks. This gives a text with null in their place.
class PythonJsonText {
 public:
  explicit PythonJsonText(TextInput& input) : input_(input) {}

  const std::string& name() const { return input_.name(); }
  // Valid until the next call; empty at the end.
  std::string_view next_piece();

 private:
  TextInput& input_;
  std::string piece_, word_;
  bool in_string_ = false, escaped_ = false;
};

}  // namespace wattune
