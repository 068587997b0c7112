#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "space/expression/operators.hpp"

namespace wattune::python {

inline constexpr std::size_t kLongestExpression = 65'536;

enum class Form : std::uint8_t {
  literal,
  variable,
  unary,
  binary,
  comparison,   // each part after the first holds the operator before it in `comparator`
  all,          // and
  any,          // or
  conditional,  // the value, the condition, the other value
  index,
  call,
  list,
  tuple,
  comprehension,  // one loop
  loop,           // the sequence, then a loop, a filter or the item
  filter,         // the condition, then a loop, a filter or the item
};

struct Node {
  Form form = Form::literal;
  Operator op{}, comparator{};
  int height = 1;
  // A variable's or a loop's, in Tree::names and then among the loops.
  std::size_t slot = 0;
  Object literal;
  std::vector<Node> parts;
  const Function* function = nullptr;
  std::string name;
};

struct Tree {
  // Throws bad_input, naming the expression and the cause.
  explicit Tree(std::string_view source);
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  Error error(std::string_view cause) const;

  std::string text;
  Heap literals;
  Node root;
  // The names that no comprehension binds. They take the first slots.
  std::vector<std::string> names;
  std::size_t slots = 0;
};

// Leaves the slots unset.
Node parse(std::string_view text, Heap& literals);

}  // namespace wattune::python
