#include "space/space_report.hpp"

#include "base/text.hpp"
#include "space/enumeration.hpp"
#include "text/text_table.hpp"

namespace wattune {
namespace {

std::string abridged_values(const std::vector<Value>& values) {
  constexpr std::size_t kShown = 8;
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(values.size(), kShown); ++i) shown.push_back(excerpt(to_text(values[i])));
  if (values.size() > kShown) shown.back() = "... " + excerpt(to_text(values.back()));
  return join(shown, ", ");
}

}  // namespace

Json space_json(const Space& space, bool with_settings) {
  Json json{{"valid", space.size()}, {"combinations", count_combinations(space.parameters())}};
  for (const auto& [name, values] : space.parameters()) json["parameters"][name] = values;
  if (!with_settings) return json;
  Json& settings = json["settings"] = Json::array();
  for (std::size_t point = 0; point < space.size(); ++point) settings.emplace_back(space.at(point));
  return json;
}

std::string space_text(const Space& space) {
  TextTable table({"Parameter", "Count>", "Values"});
  for (const auto& [name, values] : space.parameters())
    table.add({name, std::to_string(values.size()), abridged_values(values)});
  return fmt::format("{}\n{} of {}.\n", table.text(), counted(space.size(), "valid setting"),
                     counted(count_combinations(space.parameters()), "combination"));
}

}  // namespace wattune
