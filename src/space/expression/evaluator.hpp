#pragma once

#include "space/expression/tree.hpp"

namespace wattune::python {

// Evaluates one tree, as often as wanted. Its errors give only the cause.
class Evaluator {
 public:
  explicit Evaluator(const Tree& tree) : tree_(tree), slots_(tree.slots) {}

  // `name` is a position in the tree's names.
  void bind(std::size_t name, const Object& value) { slots_[name] = value; }

  // The result lives until the next run.
  Object run();

  Heap& heap() { return heap_; }

 private:
  Object value_of(const Node& node);
  Object arithmetic_value(const Node& node);
  Object compound_value(const Node& node);
  bool chain_holds(const Node& comparison);
  std::vector<Object> values_of(const std::vector<Node>& nodes);
  void collect(const Node& clause, std::vector<Object>& items);

  const Tree& tree_;
  std::vector<Object> slots_;
  Heap heap_;
};

}  // namespace wattune::python
