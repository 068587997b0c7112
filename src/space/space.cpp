#include "space/space.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"

namespace wattune {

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
