#pragma once

#include <string>

#include "base/setting.hpp"
#include "os/spawn.hpp"

namespace wattune {

struct Invocation {
  Words words;
  Variables variables;
};

// A command with places, such as {side}, for the values of a setting. Whatever a value holds, it stays text.
struct CommandTemplate {
  Words words;
  bool is_script = false;  // the one word is for a shell

  // Splits at spaces outside quotes, as a shell would, but expands nothing.
  static CommandTemplate from_line(const std::string& line);
  static CommandTemplate script(const std::string& text) { return {{text}, true}; }

  bool mentions(const std::string& name) const;
  Invocation with(const Setting& values) const;
};

}  // namespace wattune
