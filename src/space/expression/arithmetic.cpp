#include <bit>
#include <cmath>

#include "space/expression/operators.hpp"

namespace wattune::python {
namespace {

Object narrowed(__int128 value) {
  if (value < INT64_MIN || value > INT64_MAX) throw integer_overflow();
  return make_integer(static_cast<std::int64_t>(value));
}

// Rounded once, also where the operands do not fit a double.
double exact_quotient(std::int64_t a, std::int64_t b) {
  const auto magnitude = [](std::int64_t n) { return n < 0 ? 0 - static_cast<std::uint64_t>(n) : n; };
  const std::uint64_t top = magnitude(a), bottom = magnitude(b);
  if (top == 0 || (top | bottom) >> 53 == 0) return static_cast<double>(a) / static_cast<double>(b);
  const int shift = 64 + std::countl_zero(top);
  const auto scaled = static_cast<unsigned __int128>(top) << shift;
  const double quotient = std::ldexp(static_cast<double>(scaled / bottom | (scaled % bottom != 0 ? 1 : 0)), -shift);
  return (a < 0) != (b < 0) ? -quotient : quotient;
}

Object integer_power(std::int64_t base, std::int64_t exponent) {
  Object result = make_integer(1);
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = narrowed(__int128{result.integer} * base);
    if (exponent > 1) base = narrowed(__int128{base} * base).integer;
  }
  return result;
}

Object real_power(double base, double exponent) {
  if (base == 0 && exponent < 0 && std::isfinite(exponent)) throw DivisionByZero();
  const double result = std::pow(base, exponent);
  if (!std::isfinite(result) && std::isfinite(base) && std::isfinite(exponent)) {
    throw bad_input("{} ** {} is not a finite real number", base, exponent);
  }
  return make_real(result);
}

// Python rounds a quotient down, so a remainder has the sign of the divisor.
Object integer_division(Operator op, std::int64_t a, std::int64_t b) {
  if (b == 0) throw DivisionByZero();
  if (op == Operator::divide) return make_real(exact_quotient(a, b));
  if (b == -1) return narrowed(op == Operator::modulo ? 0 : -__int128{a});
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return make_integer(op == Operator::modulo ? a % b + (rounded_up ? b : 0) : a / b - (rounded_up ? 1 : 0));
}

Object real_division(Operator op, double a, double b) {
  if (b == 0) throw DivisionByZero();
  if (op == Operator::divide) return make_real(a / b);
  const double rest = std::fmod(a, b);
  const bool rounded_up = rest != 0 && (rest < 0) != (b < 0);
  if (op == Operator::modulo) return make_real(rounded_up ? rest + b : std::copysign(rest, b));
  const double nearly_whole = (a - rest) / b - (rounded_up ? 1 : 0), below = std::floor(nearly_whole);
  return make_real(nearly_whole == 0 ? std::copysign(0.0, a / b) : below + (nearly_whole - below > 0.5 ? 1 : 0));
}

Object shifted(Operator op, std::int64_t a, std::int64_t bits) {
  if (bits < 0) throw bad_input("a shift cannot be negative");
  if (op == Operator::shift_right) return make_integer(a >> std::min<std::int64_t>(bits, 63));
  return narrowed(__int128{a} << std::min<std::int64_t>(bits, 64));
}

Object integer_binary(Operator op, std::int64_t a, std::int64_t b) {
  switch (op) {
    case Operator::add: return narrowed(__int128{a} + b);
    case Operator::subtract: return narrowed(__int128{a} - b);
    case Operator::multiply: return narrowed(__int128{a} * b);
    case Operator::power:
      return b < 0 ? real_power(static_cast<double>(a), static_cast<double>(b)) : integer_power(a, b);
    case Operator::shift_left:
    case Operator::shift_right: return shifted(op, a, b);
    case Operator::bit_and: return make_integer(a & b);
    case Operator::bit_or: return make_integer(a | b);
    case Operator::bit_xor: return make_integer(a ^ b);
    default: return integer_division(op, a, b);
  }
}

Object real_binary(Operator op, double a, double b) {
  switch (op) {
    case Operator::add: return make_real(a + b);
    case Operator::subtract: return make_real(a - b);
    case Operator::multiply: return make_real(a * b);
    case Operator::power: return real_power(a, b);
    default: return real_division(op, a, b);
  }
}

}  // namespace

Object unary(Operator op, const Object& operand) {
  if (op == Operator::logical_not) return make_integer(is_true(operand) ? 0 : 1);
  if (operand.kind == Kind::integer) {
    const __int128 value = operand.integer;
    return narrowed(op == Operator::negate ? -value : op == Operator::invert ? ~value : value);
  }
  if (operand.kind != Kind::real || op == Operator::invert) {
    throw bad_input("an operator does not apply to {}", kind_name(operand));
  }
  return make_real(op == Operator::negate ? -operand.real : operand.real);
}

Object binary(Operator op, const Object& left, const Object& right, Heap& heap) {
  if (left.kind == Kind::integer && right.kind == Kind::integer) return integer_binary(op, left.integer, right.integer);
  if (left.is_number() && right.is_number() && op <= Operator::power) {
    return real_binary(op, left.as_double(), right.as_double());
  }
  const auto joins = [](const Object& object) { return object.has_items() || object.kind == Kind::text; };
  if (op == Operator::add && joins(left) && left.kind == right.kind) return concatenate(left, right, heap);
  if (op == Operator::multiply && joins(left) && right.kind == Kind::integer) return repeat(left, right.integer, heap);
  if (op == Operator::multiply && joins(right) && left.kind == Kind::integer) return repeat(right, left.integer, heap);
  throw bad_input("an operator does not apply to {} and {}", kind_name(left), kind_name(right));
}

}  // namespace wattune::python
