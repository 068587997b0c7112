#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/setting.hpp"

namespace wattune {

inline constexpr std::size_t kMostValues = 1'000'000;

struct Parameter {
  std::string name;
  std::vector<Value> values;
};

// Checks the name and the values. A knob's name is taken in any letter case.
Parameter make_parameter(std::string name, std::vector<Value> values);

// One value, or a range: "1..8", "0..1:0.25" with a step, or "256..4096:x2" with a factor.
std::vector<Value> expand_range(std::string_view text);

// "side=256,512,1024..4096:x2". A backslash keeps a comma in its value.
Parameter parse_parameter(std::string_view text);

// Every combination of the parameters' values, in order, the last parameter changing fastest. None is built until
// it is asked for.
class ParameterGrid {
 public:
  // The parameters that `in_step` names move together instead of being combined.
  explicit ParameterGrid(std::vector<Parameter> parameters = {}, const std::vector<std::string>& in_step = {});

  std::size_t size() const { return size_; }
  Setting at(std::size_t point) const;
  const std::vector<Parameter>& parameters() const { return parameters_; }

  std::size_t position_of(std::string_view name) const;
  std::size_t value_index(std::size_t point, std::size_t parameter) const;
  // The point that differs only in that parameter, and in those that move with it.
  std::size_t with_value(std::size_t point, std::size_t parameter, std::size_t index) const;

 private:
  std::vector<Parameter> parameters_;
  std::vector<std::size_t> strides_;
  std::size_t size_ = 1;
};

// Tells lists of parameters apart that differ by accident.
std::uint32_t digest_of(const std::vector<Parameter>& parameters);

}  // namespace wattune
