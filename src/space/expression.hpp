#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/setting.hpp"

namespace wattune {

// Arithmetic with Python's syntax and meaning. It can run nothing else.
// Every member throws bad_input, naming the expression and the cause.
class Expression {
 public:
  explicit Expression(std::string_view text);

  // The names that it reads from a setting.
  const std::vector<std::string>& names() const;

  // A whole number in the setting is a Python int. True and False give 1 and 0.
  double number(const Setting& setting) const;
  bool holds(const Setting& setting) const;
  // The items of a list, tuple or range.
  std::vector<Value> values(const Setting& setting = {}) const;

 private:
  struct Program;
  std::shared_ptr<const Program> program_;
};

}  // namespace wattune
