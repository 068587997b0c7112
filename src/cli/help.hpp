#pragma once

#include <string>
#include <vector>

namespace wattune {

struct CommandInfo;

struct OptionHelp {
  std::string name;   // the long one, with its dashes
  std::string usage;  // all its names, and what it takes
  std::string text;
  std::string heading;  // empty for an option in no section
};

// The commands, grouped by task.
std::string overview_help();

// The few options that most people need come first.
std::string command_help(const CommandInfo& command, const std::vector<OptionHelp>& options);

}  // namespace wattune
