#include "fuzzing.hpp"
#include "rerun/command_template.hpp"

using namespace wattune;

// A value never enters a script's text, and never changes the number of a command's words.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return refused_or_done(bytes, size, [](const std::string& text) {
    const std::string awkward = "'\"; $(x) {a} `y`";
    const Setting values{{"a", 3.0}, {"b", awkward}, {"c", ""}};
    const std::string script = CommandTemplate::script(text).with(values).words.back();
    require(script.find("$(x)") == std::string::npos || text.find('(') != std::string::npos);
    const CommandTemplate command = CommandTemplate::from_line(text);
    require(command.with(values).words.size() == command.words.size());
  });
}
