// How `bench` and `tune` are told about a program's parameters.
#pragma once

#include "cli/arguments.hpp"
#include "rerun/command_runner.hpp"
#include "space/study_file.hpp"

namespace wattune {

struct ParameterOptions {
  std::vector<Parameter> parameters;  // knobs and variables too
  Words exported;                     // the names of the variables
  std::string study_path;

  void declare(Arguments& arguments);

  void add_missing(std::vector<Parameter> others);

  // Adds the file's parameters, and applies its options. What the command line gives comes first.
  void take_from(Fields& study, Arguments& arguments);

  // Tells the runner which names to fill in. Warns of a parameter that nothing would see.
  void apply_to(RunOptions& run, const std::vector<CommandTemplate>& commands) const;
};

}  // namespace wattune
