#include "space/expression/tree.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace wattune::python {
namespace {

// Calls `visit` with each variable and the innermost loop that binds it, if one does.
template <class Visit>
void visit_variables(Node& node, std::vector<Node*>& loops, const Visit& visit) {
  if (node.form == Form::variable) {
    const auto binder = std::find_if(loops.rbegin(), loops.rend(), [&](Node* loop) { return loop->name == node.name; });
    visit(node, binder == loops.rend() ? nullptr : *binder);
  } else if (node.form == Form::loop) {
    visit_variables(node.parts[0], loops, visit);
    loops.push_back(&node);
    visit_variables(node.parts[1], loops, visit);
    loops.pop_back();
  } else {
    for (Node& part : node.parts) visit_variables(part, loops, visit);
  }
}

void number_loops(Node& node, std::size_t& slots) {
  if (node.form == Form::loop) node.slot = slots++;
  for (Node& part : node.parts) number_loops(part, slots);
}

}  // namespace

Tree::Tree(std::string_view source) : text(source) {
  if (text.size() > kLongestExpression) {
    throw error(fmt::format("it is longer than the limit of {} bytes", kLongestExpression));
  }
  try {
    root = parse(text, literals);
  } catch (const Error& cause) {
    throw error(cause.what());
  }
  std::vector<Node*> loops;
  std::map<std::string_view, std::size_t> slot_of;
  visit_variables(root, loops, [&](Node& variable, const Node* loop) {
    if (loop == nullptr && slot_of.emplace(variable.name, names.size()).second) names.push_back(variable.name);
  });
  slots = names.size();
  number_loops(root, slots);
  visit_variables(root, loops, [&](Node& variable, const Node* loop) {
    variable.slot = loop != nullptr ? loop->slot : slot_of.at(variable.name);
  });
}

Error Tree::error(std::string_view cause) const { return bad_input("in '{}': {}", excerpt(text), cause); }

}  // namespace wattune::python
