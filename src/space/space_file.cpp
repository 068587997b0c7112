#include "space/space_file.hpp"

#include "space/enumeration.hpp"
#include "space/expression.hpp"
#include "space/study_file.hpp"
#include "text/json_stream.hpp"

namespace wattune {
namespace {

// The schema asks for Python in a text, but plain lists occur too.
std::vector<Value> t1_values(const Json& written) {
  if (written.is_string()) return Expression(written.get<std::string>()).values();
  if (!written.is_array()) throw bad_input("a list was expected");
  std::vector<Value> values;
  for (const Json& item : written) {
    if (item.is_structured() || item.is_null()) throw bad_input("a value must be a number or a text");
    values.push_back(item.is_boolean() ? Value(item.get<bool>() ? 1.0 : 0.0) : item.get<Value>());
  }
  return values;
}

SpaceDescription read_study_space(TextInput& input, const std::vector<std::string>& options) {
  Fields study = read_study(input, options);
  SpaceDescription space{parameters_in(study, "parameters")};
  std::ranges::move(parameters_in(study, "environment"), std::back_inserter(space.parameters));
  if (auto constraints = study.get<std::vector<std::string>>("constraints"))
    space.constraints = std::move(*constraints);
  space.constants = study.get<Setting>("constants").value_or(Setting{});
  // These options of `tune` change the space too, so passing over them would give a wrong count.
  for (const auto& [key, place] : {std::pair{"constraint", "the list constraints"},
                                   {"param", "the table [parameters]"},
                                   {"env", "the table [environment]"},
                                   {"space", "this file's own tables"}}) {
    if (study.find(key) != nullptr)
      throw study.error(key, fmt::format("there is no such field in a space; use {}", place));
  }
  return space;
}

}  // namespace

SpaceDescription read_t1(TextInput& input) {
  Fields file(stream_json(input, {}, {}), input.name());
  Fields section(file.require<Json>("ConfigurationSpace"), input.name() + ": ConfigurationSpace");
  SpaceDescription space;
  for (Json& entry : section.require<std::vector<Json>>("TuningParameters")) {
    Fields parameter(std::move(entry), fmt::format("{}: parameter {}", input.name(), space.parameters.size() + 1));
    const auto name = parameter.require<std::string>("Name");
    const auto values = parameter.require<Json>("Values");
    try {
      space.parameters.push_back(make_parameter(name, t1_values(values)));
      check_parameter_totals(space.parameters);
    } catch (const Error& error) {
      throw file.error(name, error.what());
    }
  }
  // A condition's own list of parameters is not read: published files leave names out of it.
  for (Json& entry : section.get<std::vector<Json>>("Conditions").value_or(std::vector<Json>())) {
    Fields condition(std::move(entry), fmt::format("{}: condition {}", input.name(), space.constraints.size() + 1));
    space.constraints.push_back(condition.require<std::string>("Expression"));
  }
  return space;
}

SpaceDescription read_space_file(const std::string& path, const std::vector<std::string>& options) {
  TextInput input(path);
  return looks_like_json(input) ? read_t1(input) : read_study_space(input, options);
}

}  // namespace wattune
