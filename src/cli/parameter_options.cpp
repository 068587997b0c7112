#include "cli/parameter_options.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace wattune {

void ParameterOptions::declare(Arguments& arguments) {
  arguments.repeatable("-p,--param", "NAME=A,B",
                       "Values to try for {NAME} in the command, or for a GPU setting such as core_mhz. Ranges are "
                       "written 1..8, 0..1:0.25 or 2..64:x2",
                       [this](const std::string& text) { parameters.push_back(parse_parameter(text)); });
  arguments.repeatable(
      "--env", "NAME=A,B", "Values to try for an environment variable",
      [this](const std::string& text) { exported.push_back(parameters.emplace_back(parse_parameter(text)).name); });
  arguments.text("--study", "FILE", study_path, "Take parameters and options from this TOML file");
}

void ParameterOptions::add_missing(std::vector<Parameter> others) {
  for (Parameter& parameter : others) {
    if (std::ranges::count(parameters, parameter.name, &Parameter::name) == 0)
      parameters.push_back(std::move(parameter));
  }
}

void ParameterOptions::take_from(Fields& study, Arguments& arguments) {
  add_missing(parameters_in(study, "parameters"));
  const std::vector<Parameter> variables = parameters_in(study, "environment");
  for (const Parameter& variable : variables) exported.push_back(variable.name);
  add_missing(variables);
  for (const std::string& name : arguments.names()) {
    const Json* written = name == "study" ? nullptr : study.find(name);
    if (written == nullptr || arguments.given("--" + name)) continue;
    try {
      for (const Json& item : written->is_array() ? *written : Json::array({*written})) {
        arguments.apply(name, item.is_string() ? item.get<std::string>() : item.dump());
      }
    } catch (const Error& error) {
      throw study.error(name, error.what());
    }
  }
  study.refuse_unread();
}

void ParameterOptions::apply_to(RunOptions& run, const std::vector<CommandTemplate>& commands) const {
  run.fills_places = !parameters.empty();
  run.exported = exported;
  for (const Parameter& parameter : parameters) {
    const auto mentions = [&](const CommandTemplate& command) { return command.mentions(parameter.name); };
    if (is_knob(parameter.name) || std::ranges::count(exported, parameter.name) > 0) continue;
    if (std::ranges::none_of(commands, mentions) && !mentions(CommandTemplate::script(run.prepare))) {
      warn("no command has {{{0}}}, so the values of {0} change nothing", parameter.name);
    }
  }
}

}  // namespace wattune
