#include "space/parameter.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "text/digest.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostGridPoints = 1'000'000'000;

std::vector<std::string> split_at_free_commas(std::string_view text) {
  std::vector<std::string> items(1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ',') {
      items.emplace_back();
    } else {
      items.back() += text.substr(i).starts_with("\\,") ? text[++i] : text[i];
    }
  }
  return items;
}

}  // namespace

Parameter make_parameter(std::string name, std::vector<Value> values) {
  const auto is_name_character = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  if (name.empty() || !std::ranges::all_of(name, is_name_character)) {
    throw bad_input("'{}' cannot name a parameter; use letters, digits, - and _", excerpt(name));
  }
  if (values.empty()) throw bad_input("{} has no values", name);
  if (values.size() > kMostValues) throw bad_input("{} has more than the limit of {} values", name, kMostValues);
  if (!is_knob(lowercase(name))) return {std::move(name), std::move(values)};
  name = lowercase(name);
  for (Value& value : values) value = parse_setting(name + "=" + to_text(value)).at(name);
  return {std::move(name), std::move(values)};
}

std::vector<Value> expand_range(std::string_view text) {
  const std::size_t dots = text.find(".."), colon = text.find(':');
  if (dots == std::string_view::npos || colon < dots) return {parse_value(text)};
  const auto first = parse_number(text.substr(0, dots)), last = parse_number(text.substr(0, colon).substr(dots + 2));
  if (!first || !last) return {parse_value(text)};
  const std::string_view step_text = colon == std::string_view::npos ? "1" : text.substr(colon + 1);
  const bool multiplies = step_text.starts_with('x');
  const double step = parse_number(step_text.substr(multiplies ? 1 : 0)).value_or(0);
  if (*last < *first || step <= (multiplies ? 1 : 0) || (multiplies && *first <= 0)) {
    throw bad_input("the range '{}' must rise, as 1..8, 0..1:0.25 and 256..4096:x2 do", excerpt(text));
  }
  const double steps = (multiplies ? std::log(*last / *first) / std::log(step) : (*last - *first) / step) + 1e-9;
  if (!(steps < kMostValues)) throw bad_input("'{}' has more than the limit of {} values", excerpt(text), kMostValues);
  std::vector<Value> values(static_cast<std::size_t>(steps) + 1);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto count = static_cast<double>(i);
    const double value = multiplies ? *first * std::pow(step, count) : *first + step * count;
    if (!std::isfinite(value)) throw bad_input("the range '{}' passes the largest number", excerpt(text));
    // Three steps of 0.1 are to read 0.3.
    const bool is_zero = std::abs(value) < step * 1e-9 && !multiplies;
    const double rounded = is_zero ? 0 : parse_number(fmt::format("{:.12g}", value)).value_or(value);
    values[i] = std::trunc(value) == value ? value : rounded;
  }
  return values;
}

Parameter parse_parameter(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) throw bad_input("'{}' is not NAME=A,B,C or NAME=1..8", excerpt(text));
  std::vector<Value> values;
  for (const std::string& item : split_at_free_commas(text.substr(equals + 1))) {
    // "256, 512" is two numbers, while other text keeps its spaces.
    std::ranges::move(expand_range(parse_number(trim(item)) ? trim(item) : item), std::back_inserter(values));
    if (values.size() > kMostValues) break;
  }
  return make_parameter(std::string(trim(text.substr(0, equals))), std::move(values));
}

ParameterGrid::ParameterGrid(std::vector<Parameter> parameters, const std::vector<std::string>& in_step)
    : parameters_(std::move(parameters)), strides_(parameters_.size()) {
  for (const std::string& name : in_step) position_of(name);
  std::optional<std::size_t> leader;
  for (std::size_t i = parameters_.size(); i-- > 0;) {
    const auto& [name, values] = parameters_[i];
    if (position_of(name) != i) throw bad_input("the parameter {} is given twice", name);
    const bool tied = std::ranges::count(in_step, name) > 0;
    if (tied && leader) {
      if (values.size() != parameters_[*leader].values.size()) {
        throw bad_input("{} and {} move in step, so they need as many values each", name, parameters_[*leader].name);
      }
      strides_[i] = strides_[*leader];
      continue;
    }
    if (tied) leader = i;
    strides_[i] = size_;
    size_ *= values.size();
    if (size_ > kMostGridPoints) throw bad_input("the grid has more than the limit of {} points", kMostGridPoints);
  }
}

Setting ParameterGrid::at(std::size_t point) const {
  Setting setting;
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    setting[parameters_[i].name] = parameters_[i].values[value_index(point, i)];
  }
  return setting;
}

std::size_t ParameterGrid::position_of(std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  if (found == parameters_.end()) throw bad_input("there is no parameter '{}'", excerpt(name));
  return found - parameters_.begin();
}

std::size_t ParameterGrid::value_index(std::size_t point, std::size_t parameter) const {
  return point / strides_[parameter] % parameters_[parameter].values.size();
}

std::size_t ParameterGrid::with_value(std::size_t point, std::size_t parameter, std::size_t index) const {
  return point - value_index(point, parameter) * strides_[parameter] + index * strides_[parameter];
}

std::uint32_t digest_of(const std::vector<Parameter>& parameters) {
  Digest digest;
  for (const auto& [name, values] : parameters) {
    digest.add(name).add("=");
    for (const Value& value : values) digest.add(to_text(value) + '\0');
  }
  return digest.value();
}

}  // namespace wattune
