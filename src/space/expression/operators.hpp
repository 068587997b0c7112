// What Python's operators and functions do. Each throws bad_input where Python raises.
#pragma once

#include <string_view>

#include "space/expression/object.hpp"

namespace wattune::python {

// clang-format off
enum class Operator : std::uint8_t {
  add, subtract, multiply, divide, floor_divide, modulo, power, shift_left, shift_right, bit_and, bit_or, bit_xor,
  less, less_equal, greater, greater_equal, equal, not_equal, in, not_in,
  negate, plus, invert, logical_not
};
// clang-format on

Object unary(Operator op, const Object& operand);
Object binary(Operator op, const Object& left, const Object& right, Heap& heap);
bool compare(Operator op, const Object& left, const Object& right, Heap& heap);

// This applies to a string, list, tuple or range.
std::span<const Object> items_of(const Object& sequence, Heap& heap);
std::int64_t length_of(const Object& sequence, Heap& heap);
Object item_at(const Object& sequence, const Object& index, Heap& heap);
Object concatenate(const Object& left, const Object& right, Heap& heap);
Object repeat(const Object& sequence, std::int64_t times, Heap& heap);

struct Function {
  std::string_view name;
  std::size_t fewest_arguments, most_arguments;
  Object (*call)(std::span<const Object> arguments, Heap& heap);
};

const Function& function_named(std::string_view name);

}  // namespace wattune::python
