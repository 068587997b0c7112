#include "space/space.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "space/enumeration.hpp"

namespace wattune {

Space Space::constrained(std::vector<Parameter> parameters, const std::vector<std::string>& constraints,
                         const Setting& constants) {
  for (const auto& [name, value] : constants) parameters.push_back({name, {value}});
  std::set<std::string_view> names;
  for (Parameter& parameter : parameters) {
    if (!names.insert(parameter.name).second) throw bad_input("the parameter {} is given twice", parameter.name);
    if (parameter.values.empty()) throw bad_input("{} has no values", parameter.name);
    std::set<Value> seen;
    std::erase_if(parameter.values, [&](const Value& value) { return !seen.insert(value).second; });
  }
  const std::vector<std::uint64_t> numbers = allowed_combinations(parameters, constraints);
  parameters.resize(parameters.size() - constants.size());
  Space space;
  space.indices_.reserve(numbers.size() * parameters.size());
  // Counting on from one setting to the next seldom carries far, which saves most divisions.
  std::vector<std::uint32_t> indices(parameters.size());
  std::uint64_t previous = 0;
  for (const std::uint64_t number : numbers) {
    std::uint64_t carry = number - std::exchange(previous, number);
    for (std::size_t i = parameters.size(); carry > 0 && i-- > 0;) {
      const std::uint64_t sum = carry + indices[i], base = parameters[i].values.size();
      carry = sum < base ? 0 : sum / base;
      indices[i] = sum - carry * base;
    }
    space.indices_.insert(space.indices_.end(), indices.begin(), indices.end());
  }
  space.parameters_ = std::move(parameters);
  return space;
}

Space Space::listing(const std::vector<Setting>& settings) {
  std::map<std::string, std::set<Value>> values;
  for (const Setting& setting : settings) {
    for (const auto& [name, value] : setting) values[name].insert(value);
  }
  Space space;
  for (const auto& [name, sorted] : values) space.parameters_.push_back({name, {sorted.begin(), sorted.end()}});
  for (const Setting& setting : settings) {
    for (const auto& [name, sorted] : space.parameters_) {
      if (!setting.contains(name))
        throw bad_input("the setting {} lacks {}, which others have", excerpt(to_text(setting)), name);
      space.indices_.push_back(std::ranges::lower_bound(sorted, setting.at(name)) - sorted.begin());
    }
  }
  return space;
}

Setting Space::completed(Setting setting) const {
  for (const auto& [name, values] : parameters_) {
    if (is_knob(name) || values.size() == 1) setting.emplace(name, std::ranges::max(values));
  }
  return setting;
}

Setting Space::at(std::size_t point) const {
  Setting setting;
  for (std::size_t i = 0; i < parameters_.size(); ++i)
    setting[parameters_[i].name] = parameters_[i].values[indices(point)[i]];
  return setting;
}

}  // namespace wattune
