#include "space/study_file.hpp"

#include "space/enumeration.hpp"
#include "space/expression.hpp"
#include "text/toml.hpp"

namespace wattune {
namespace {

std::vector<Value> study_values(const Json& written) {
  if (written.is_string()) return expand_range(written.get<std::string>());
  if (written.is_object() && written.size() == 1 && written.value("python", Json()).is_string()) {
    return Expression(written.at("python").get<std::string>()).values();
  }
  std::vector<Value> values;
  for (const Json& item : written.is_array() ? written : Json::array({written})) {
    if (item.is_structured())
      throw bad_input("a value must be a number or a text; an expression is written {{ python = \"...\" }}");
    // Any other spelling, such as 1.0 or true, reaches the program as it was written.
    values.push_back(parse_value(item.is_string() ? item.get<std::string>() : item.dump()));
  }
  return values;
}

}  // namespace

Fields read_study_file(const std::string& path) {
  TextInput input(path);
  return {read_toml(input), path};
}

std::vector<Parameter> parameters_in(Fields& study, std::string_view table) {
  const Json* entries = study.find(table);
  if (entries == nullptr) return {};
  if (!entries->is_object()) throw study.error(table, "a table of names and values was expected");
  std::vector<Parameter> parameters;
  for (const auto& [name, written] : entries->items()) {
    try {
      parameters.push_back(make_parameter(name, study_values(written)));
      check_parameter_totals(parameters);
    } catch (const Error& error) {
      throw study.error(name, error.what());
    }
  }
  return parameters;
}

}  // namespace wattune
