#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "space/expression/operators.hpp"

namespace wattune::python {
namespace {

using Operands = std::span<const Object>;

const Object& as_number(const Object& object) {
  if (!object.is_number()) throw bad_input("a number was expected, not {}", kind_name(object));
  return object;
}

template <class Number>
Number number_from_text(const std::string& text, Heap& heap) {
  heap.spend(text.size());
  const std::string_view digits = trim(text);
  Number number{};
  const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (problem != std::errc() || end != digits.data() + digits.size()) {
    throw bad_input("'{}' cannot be read as that kind of number", excerpt(text));
  }
  return number;
}

Object rounded(const Object& object, double (*round)(double)) {
  if (as_number(object).kind == Kind::integer) return make_integer(object.integer);
  const double whole = round(object.real);
  if (!(whole >= -0x1p63 && whole < 0x1p63)) throw integer_overflow();
  return make_integer(static_cast<std::int64_t>(whole));
}

Object call_ceil(Operands given, Heap& /*heap*/) { return rounded(given[0], std::ceil); }
Object call_floor(Operands given, Heap& /*heap*/) { return rounded(given[0], std::floor); }
Object call_len(Operands given, Heap& heap) { return make_integer(length_of(given[0], heap)); }

Object call_int(Operands given, Heap& heap) {
  if (given[0].kind != Kind::text) return rounded(given[0], std::trunc);
  return make_integer(number_from_text<std::int64_t>(given[0].contents->text, heap));
}

Object call_float(Operands given, Heap& heap) {
  if (given[0].kind != Kind::text) return make_real(as_number(given[0]).as_double());
  return make_real(number_from_text<double>(given[0].contents->text, heap));
}

Object call_abs(Operands given, Heap& /*heap*/) {
  return unary(std::signbit(as_number(given[0]).as_double()) ? Operator::negate : Operator::plus, given[0]);
}

Object call_list(Operands given, Heap& heap) {
  if (!given.empty() && given[0].kind == Kind::list) return given[0];
  const Operands items = given.empty() ? given : items_of(given[0], heap);
  heap.spend(items.size());
  return heap.sequence(Kind::list, {items.begin(), items.end()});
}

Object call_range(Operands given, Heap& heap) {
  std::array<std::int64_t, 3> bounds{0, 0, 1};
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].kind != Kind::integer) throw bad_input("range needs an int, not {}", kind_name(given[i]));
    bounds[given.size() == 1 ? 1 : i] = given[i].integer;
  }
  return heap.range(bounds[0], bounds[1], bounds[2]);
}

Object call_sum(Operands given, Heap& heap) {
  Object total = given.size() == 2 ? given[1] : make_integer(0);
  if (total.kind == Kind::text) throw bad_input("sum cannot add texts");
  const Operands items = items_of(given[0], heap);
  heap.spend(items.size());
  for (const Object& item : items) total = binary(Operator::add, total, item, heap);
  return total;
}

template <Operator kBeats>
Object call_extreme(Operands given, Heap& heap) {
  const Operands items = given.size() == 1 ? items_of(given[0], heap) : given;
  if (items.empty()) throw bad_input("min and max need at least one item");
  heap.spend(items.size());
  Object best = items[0];
  for (const Object& item : items.subspan(1)) {
    if (compare(kBeats, item, best, heap)) best = item;
  }
  return best;
}

constexpr auto kFunctions = std::to_array<Function>({
    {"abs", 1, 1, call_abs},
    {"ceil", 1, 1, call_ceil},
    {"float", 1, 1, call_float},
    {"floor", 1, 1, call_floor},
    {"int", 1, 1, call_int},
    {"len", 1, 1, call_len},
    {"list", 0, 1, call_list},
    {"math.ceil", 1, 1, call_ceil},
    {"math.floor", 1, 1, call_floor},
    {"max", 1, SIZE_MAX, call_extreme<Operator::greater>},
    {"min", 1, SIZE_MAX, call_extreme<Operator::less>},
    {"range", 1, 3, call_range},
    {"sum", 1, 2, call_sum},
});

}  // namespace

const Function& function_named(std::string_view name) {
  std::vector<std::string> known;
  for (const Function& function : kFunctions) {
    if (function.name == name) return function;
    known.emplace_back(function.name);
  }
  throw bad_input("there is no function '{}'; there are {}", excerpt(name), join(known, ", "));
}

}  // namespace wattune::python
