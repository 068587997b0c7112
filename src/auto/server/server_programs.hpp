// The inference servers that Wattune knows by their command lines.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wattune {

struct ServerProgram {
  using Texts = std::vector<std::string_view>;

  const char* name;
  // A program or script and perhaps its subcommand, as in "vllm serve", or the start of a Python module's name, as in
  // "-m sglang.launch_server".
  Texts commands;
  // Where the port of its page may be named, and what it is otherwise. That is 0 if it has no usual one.
  Texts port_options, port_variables;
  unsigned usual_port = 0;
  const char* path = "/metrics";
  const char* how_to_show_page = "";
  const char* option_to_quieten_log = "";
  // The page is that of an ancestor with this name, and also shows the machine's other replicas.
  const char* shared_page_of = "";
};

// Null unless the command starts a server. Only the program counts, and never an argument of another program.
const ServerProgram* server_started_by(const std::vector<std::string>& command);

// The last value of one of these options, given as "--port 80" or "--port=80".
std::optional<std::string> option_in(const std::vector<std::string>& command, const ServerProgram::Texts& names);

}  // namespace wattune
