// The values that an expression computes with.
#pragma once

#include <cstdint>
#include <forward_list>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/setting.hpp"

namespace wattune::python {

inline constexpr int kDeepestNesting = 200;
inline constexpr std::uint64_t kMostEvaluationSteps = 10'000'000;

// True and False are the integers 1 and 0.
enum class Kind : std::uint8_t { integer, real, text, list, tuple, range };

struct Contents;

// Cheap to copy: a Heap owns the contents.
struct Object {
  Kind kind = Kind::integer;
  union {
    std::int64_t integer = 0;
    double real;
  };
  const Contents* contents = nullptr;

  bool is_number() const { return kind <= Kind::real; }
  bool has_items() const { return kind == Kind::list || kind == Kind::tuple; }
  double as_double() const { return kind == Kind::integer ? static_cast<double>(integer) : real; }
};

struct Contents {
  // A text, or the spelling of a setting's number such as 1.0 or true.
  std::string text;
  std::vector<Object> items;
  int depth = 0;
  // A range.
  std::int64_t start = 0, step = 0;
  std::uint64_t count = 0;
};

inline Object make_integer(std::int64_t value) {
  Object object;
  object.integer = value;
  return object;
}

inline Object make_real(double value) {
  Object object{Kind::real};
  object.real = value;
  return object;
}

struct DivisionByZero : Error {
  DivisionByZero() : Error(Fault::bad_input, "division by zero") {}
};

Error integer_overflow();
const char* kind_name(const Object& object);

// Owns what one evaluation makes, and bounds its time and memory by counting steps.
class Heap {
 public:
  void spend(std::uint64_t steps) {
    if (steps > kMostEvaluationSteps - spent_) refuse();
    spent_ += steps;
  }
  std::uint64_t spent() const { return spent_; }
  void clear() {
    contents_.clear();
    spent_ = 0;
  }

  Object text(std::string text);
  Object sequence(Kind kind, std::vector<Object> items);
  Object range(std::int64_t start, std::int64_t stop, std::int64_t step);
  Object from_value(const Value& value);

 private:
  [[noreturn]] static void refuse();
  Object keep(Object object, Contents contents);

  std::forward_list<Contents> contents_;
  std::uint64_t spent_ = 0;
};

bool is_true(const Object& object);
Value to_value(const Object& object);

}  // namespace wattune::python
