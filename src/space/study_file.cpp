#include "space/study_file.hpp"

#include "space/enumeration.hpp"
#include "space/expression.hpp"
#include "text/table.hpp"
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

// In TOML every line below a table's title belongs to that table, so a key that was added at the end of a file lands
// in the last table. A parameter may still have an option's name, if it has several values or a command uses it.
void refuse_slipped_keys(const Json& study, const std::set<std::string>& keys, const std::string& file) {
  const std::string whole = json_text(study);
  for (const auto& [table, entries] : study.items()) {
    const std::string title = column_key(table);
    if (!entries.is_object() || (title != "parameters" && title != "environment" && title != "constants")) continue;
    for (const auto& [name, written] : entries.items()) {
      const std::string key = column_key(name);
      if (!keys.contains(key) || whole.find("{" + name + "}") != std::string::npos) continue;
      const bool is_always_ours = key.starts_with("constraint") || key.starts_with("command");
      const bool is_one_value = !written.is_structured() &&
                                (!written.is_string() || written.get<std::string>().find("..") == std::string::npos);
      // Variables and constants are written in capitals, and ours are not.
      if (!is_always_ours && !(is_one_value && name == lowercase(name) && title != "constants")) continue;
      throw bad_input(
          "{}: {} stands below [{}], which makes it one of that table's entries. Move it above the first table{}", file,
          excerpt(name), excerpt(table),
          is_always_ours ? "" : ". If it is meant to be there, write its value as a list");
    }
  }
}

}  // namespace

Fields read_study(TextInput& input, const std::vector<std::string>& options) {
  std::set<std::string> keys{"parameters", "environment", "constraints", "constants", "command",
                             "commands",   "kernel",      "reference",   "arguments"};
  for (const std::string& option : options) keys.insert(column_key(option));
  Json study = read_toml(input);
  for (const auto& [key, value] : study.items()) {
    if (!keys.contains(column_key(key))) throw bad_input("{}: {}: there is no such field", input.name(), excerpt(key));
  }
  refuse_slipped_keys(study, keys, input.name());
  return {std::move(study), input.name()};
}

Fields read_study_file(const std::string& path, const std::vector<std::string>& options) {
  TextInput input(path);
  return read_study(input, options);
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
