#include "space/constraint.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace wattune {
namespace {

constexpr std::uint64_t kStepsPerException = 1000;

}  // namespace

Constraint::Constraint(const std::string& text, const std::vector<Parameter>& parameters,
                       const std::vector<std::vector<python::Object>>& values, std::size_t most_rulings)
    : tree_(text), evaluator_(tree_), values_(values) {
  std::size_t combinations = 1;
  for (const std::string& name : tree_.names) {
    const auto found = std::ranges::find(parameters, name, &Parameter::name);
    if (found == parameters.end()) throw tree_.error(fmt::format("there is no parameter '{}'", excerpt(name)));
    reads_.push_back(found - parameters.begin());
    strides_.push_back(combinations);
    combinations *= found->values.size();
  }
  if (combinations <= most_rulings) rulings_.resize(combinations);
}

Constraint::Ruling Constraint::evaluate(std::span<const std::uint32_t> indices, std::uint64_t& steps) {
  for (std::size_t i = 0; i < reads_.size(); ++i) evaluator_.bind(i, values_[reads_[i]][indices[reads_[i]]]);
  Ruling ruling = Ruling::forbids;
  try {
    if (is_true(evaluator_.run())) ruling = Ruling::allows;
  } catch (const python::DivisionByZero&) {
    steps += kStepsPerException;
  } catch (const Error& cause) {
    steps += kStepsPerException;
    last_cause_ = cause.what();
    ruling = Ruling::fails;
  }
  steps += evaluator_.heap().spent();
  evaluator_.heap().clear();
  return ruling;
}

Error Constraint::failure(std::span<const std::uint32_t> indices, const std::vector<Parameter>& parameters) {
  std::uint64_t steps = 0;
  evaluate(indices, steps);
  Setting setting;
  for (const std::size_t read : reads_) setting[parameters[read].name] = parameters[read].values[indices[read]];
  return tree_.error(setting.empty() ? last_cause_ : fmt::format("{}, at {}", last_cause_, excerpt(to_text(setting))));
}

}  // namespace wattune
