#include "space/expression/object.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace wattune::python {
namespace {

// An allocation takes about as long as this many operators.
constexpr std::uint64_t kStepsPerAllocation = 4;

bool is_whole(double number) { return std::trunc(number) == number && number >= -0x1p63 && number < 0x1p63; }

// A setting holds 1.0, 007, true and very large integers as text, so that a program gets them as they were written.
std::optional<Object> spelled_number(const std::string& text) {
  if (text == "true" || text == "false") return make_integer(text == "true" ? 1 : 0);
  const auto number = parse_number(text);
  if (!number || (number_text(*number) == text && std::abs(*number) < 0x1p53)) return std::nullopt;
  std::int64_t integer = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), integer);
  return problem == std::errc() && end == text.data() + text.size() ? make_integer(integer) : make_real(*number);
}

}  // namespace

Error integer_overflow() { return bad_input("a whole number is past the limit of 64 bits"); }

const char* kind_name(const Object& object) {
  constexpr std::array kNames{"an int", "a float", "a text", "a list", "a tuple", "a range"};
  return kNames[static_cast<std::size_t>(object.kind)];
}

void Heap::refuse() { throw bad_input("it takes more than the limit of {} steps", kMostEvaluationSteps); }

Object Heap::keep(Object object, Contents contents) {
  spend(kStepsPerAllocation);
  object.contents = &contents_.emplace_front(std::move(contents));
  return object;
}

Object Heap::text(std::string text) { return keep({Kind::text}, {.text = std::move(text)}); }

Object Heap::sequence(Kind kind, std::vector<Object> items) {
  int depth = 0;
  for (const Object& item : items) depth = std::max(depth, item.has_items() ? item.contents->depth + 1 : 0);
  if (depth > kDeepestNesting) throw bad_input("lists nest deeper than the limit of {} levels", kDeepestNesting);
  return keep({kind}, {.items = std::move(items), .depth = depth});
}

Object Heap::range(std::int64_t start, std::int64_t stop, std::int64_t step) {
  if (step == 0) throw bad_input("the step of a range cannot be 0");
  const __int128 count = (__int128{stop} - start + step - (step > 0 ? 1 : -1)) / step;
  return keep({Kind::range},
              {.start = start, .step = step, .count = static_cast<std::uint64_t>(count > 0 ? count : 0)});
}

Object Heap::from_value(const Value& value) {
  if (const double* number = std::get_if<double>(&value)) {
    return is_whole(*number) ? make_integer(static_cast<std::int64_t>(*number)) : make_real(*number);
  }
  const auto& written = std::get<std::string>(value);
  return keep(spelled_number(written).value_or(Object{Kind::text}), {.text = written});
}

bool is_true(const Object& object) {
  if (object.kind == Kind::integer) return object.integer != 0;
  if (object.kind == Kind::real) return object.real != 0;
  return !object.contents->text.empty() || !object.contents->items.empty() || object.contents->count > 0;
}

Value to_value(const Object& object) {
  if (object.kind > Kind::text) throw bad_input("a value must be a number or a text, not {}", kind_name(object));
  if (object.contents != nullptr) return object.contents->text;
  const double number = object.as_double();
  if (!std::isfinite(number)) throw bad_input("a value must be finite");
  if (object.kind == Kind::integer && std::abs(number) >= 0x1p53) return std::to_string(object.integer);
  return number == 0 ? 0 : number;
}

}  // namespace wattune::python
