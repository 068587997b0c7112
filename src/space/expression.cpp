#include "space/expression.hpp"

#include "base/text.hpp"
#include "space/expression/evaluator.hpp"
#include "space/parameter.hpp"

namespace wattune {

struct Expression::Program {
  explicit Program(std::string_view text) : tree(text) {}

  // `convert` gets the result while the heap that holds it is alive.
  template <class Convert>
  auto run(const Setting& setting, const Convert& convert) const {
    try {
      python::Heap inputs;
      python::Evaluator evaluator(tree);
      for (std::size_t i = 0; i < tree.names.size(); ++i) {
        const auto found = setting.find(tree.names[i]);
        if (found == setting.end()) throw bad_input("there is no parameter '{}'", excerpt(tree.names[i]));
        evaluator.bind(i, inputs.from_value(found->second));
      }
      return convert(evaluator.run(), evaluator.heap());
    } catch (const Error& cause) {
      throw tree.error(cause.what());
    }
  }

  python::Tree tree;
};

Expression::Expression(std::string_view text) : program_(std::make_shared<const Program>(text)) {}

const std::vector<std::string>& Expression::names() const { return program_->tree.names; }

double Expression::number(const Setting& setting) const {
  return program_->run(setting, [](const python::Object& result, python::Heap& /*heap*/) {
    if (!result.is_number()) throw bad_input("a number was expected, not {}", kind_name(result));
    return result.as_double();
  });
}

bool Expression::holds(const Setting& setting) const {
  return program_->run(setting, [](const python::Object& result, python::Heap& /*heap*/) { return is_true(result); });
}

std::vector<Value> Expression::values(const Setting& setting) const {
  return program_->run(setting, [](const python::Object& result, python::Heap& heap) {
    if (result.kind <= python::Kind::text) throw bad_input("a list was expected, not {}", kind_name(result));
    if (std::cmp_greater(length_of(result, heap), kMostValues)) {
      throw bad_input("it has more than the limit of {} values", kMostValues);
    }
    std::vector<Value> values;
    for (const python::Object& item : items_of(result, heap)) {
      if (item.kind == python::Kind::text) heap.spend(item.contents->text.size());
      values.push_back(to_value(item));
    }
    return values;
  });
}

}  // namespace wattune
