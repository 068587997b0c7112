#include "space/expression/evaluator.hpp"

namespace wattune::python {

inline Object Evaluator::value_of(const Node& node) {
  if (node.form == Form::variable) return slots_[node.slot];
  if (node.form == Form::literal) return node.literal;
  return node.form == Form::binary ? arithmetic_value(node) : compound_value(node);
}

Object Evaluator::run() {
  heap_.clear();
  return value_of(tree_.root);
}

// Constraints spend most of their time adding and multiplying integers, so those take no further call.
Object Evaluator::arithmetic_value(const Node& node) {
  heap_.spend(1);
  const Object left = value_of(node.parts[0]), right = value_of(node.parts[1]);
  if (left.kind == Kind::integer && right.kind == Kind::integer) {
    std::int64_t result = 0;
    if (node.op == Operator::multiply && !__builtin_mul_overflow(left.integer, right.integer, &result))
      return make_integer(result);
    if (node.op == Operator::add && !__builtin_add_overflow(left.integer, right.integer, &result))
      return make_integer(result);
  }
  return binary(node.op, left, right, heap_);
}

Object Evaluator::compound_value(const Node& node) {
  const std::vector<Node>& parts = node.parts;
  heap_.spend(parts.size());
  switch (node.form) {
    case Form::unary: return unary(node.op, value_of(parts[0]));
    case Form::comparison: return make_integer(chain_holds(node) ? 1 : 0);
    case Form::conditional: return value_of(parts[is_true(value_of(parts[1])) ? 0 : 2]);
    case Form::call: return node.function->call(values_of(parts), heap_);
    case Form::list: return heap_.sequence(Kind::list, values_of(parts));
    case Form::tuple: return heap_.sequence(Kind::tuple, values_of(parts));
    case Form::index: {
      const Object sequence = value_of(parts[0]);
      return item_at(sequence, value_of(parts[1]), heap_);
    }
    case Form::comprehension: {
      std::vector<Object> items;
      collect(parts[0], items);
      return heap_.sequence(Kind::list, std::move(items));
    }
    default:
      for (const Node& part : parts) {
        const Object value = value_of(part);
        if (&part == &parts.back() || is_true(value) == (node.form == Form::any)) return value;
      }
      return {};
  }
}

bool Evaluator::chain_holds(const Node& comparison) {
  Object left = value_of(comparison.parts[0]);
  for (const Node& part : std::span(comparison.parts).subspan(1)) {
    const Object right = value_of(part);
    if (!compare(part.comparator, left, right, heap_)) return false;
    left = right;
  }
  return true;
}

std::vector<Object> Evaluator::values_of(const std::vector<Node>& nodes) {
  std::vector<Object> values;
  values.reserve(nodes.size());
  for (const Node& node : nodes) values.push_back(value_of(node));
  return values;
}

void Evaluator::collect(const Node& clause, std::vector<Object>& items) {
  heap_.spend(1);
  if (clause.form == Form::loop) {
    const Object source = value_of(clause.parts[0]);
    for (const Object& item : items_of(source, heap_)) {
      slots_[clause.slot] = item;
      collect(clause.parts[1], items);
    }
  } else if (clause.form != Form::filter) {
    items.push_back(value_of(clause));
  } else if (is_true(value_of(clause.parts[0]))) {
    collect(clause.parts[1], items);
  }
}

}  // namespace wattune::python
