#include "auto/server/server_programs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"

namespace wattune {
namespace {

const std::vector<ServerProgram>& known_programs() {
  static const std::vector<ServerProgram> kPrograms{
      {.name = "vLLM",
       .commands = {"vllm serve", "-m vllm.entrypoints."},
       .port_options = {"--port"},
       .usual_port = 8000,
       .how_to_show_page = "leave out --disable-log-stats",
       .option_to_quieten_log = "--disable-access-log-for-endpoints /metrics"},
      {.name = "SGLang",
       .commands = {"sglang serve", "-m sglang.launch_server"},
       .port_options = {"--port"},
       .usual_port = 30000,
       .how_to_show_page = "start it with --enable-metrics",
       .option_to_quieten_log = "--uvicorn-access-log-exclude-prefixes /metrics"},
      {.name = "llama.cpp",
       .commands = {"llama-server"},
       .port_options = {"--port"},
       .port_variables = {"LLAMA_ARG_PORT"},
       .usual_port = 8080,
       .how_to_show_page = "start it with --metrics"},
      {.name = "Triton",
       .commands = {"tritonserver"},
       .port_options = {"--metrics-port"},
       .usual_port = 8002,
       .how_to_show_page = "leave out --allow-metrics=false"},
      {.name = "TensorRT-LLM",
       .commands = {"trtllm-serve", "-m tensorrt_llm.commands.serve"},
       .port_options = {"--port"},
       .usual_port = 8000,
       .path = "/prometheus/metrics",
       .how_to_show_page = "set return_perf_metrics in its configuration"},
      {.name = "TGI",
       .commands = {"text-generation-launcher", "text-generation-router"},
       .port_options = {"--port", "-p"},
       .port_variables = {"PORT"},
       .usual_port = 3000},
      {.name = "NIM",
       .commands = {"-m nim_llm_sdk.entrypoints.", "-m vllm_nvext.entrypoints."},
       .port_options = {"--port"},
       .port_variables = {"NIM_SERVER_PORT", "NIM_HTTP_API_PORT"},
       .usual_port = 8000,
       .path = "/v1/metrics"},
      {.name = "Ray Serve",
       .commands = {"ray::ServeReplica"},
       .port_options = {"--metrics_export_port", "--metrics-export-port"},
       .how_to_show_page = "set log_engine_metrics in its configuration",
       .shared_page_of = "raylet"},
      {.name = "Dynamo",
       .commands = {"-m dynamo.vllm", "-m dynamo.sglang", "-m dynamo.trtllm"},
       .port_variables = {"DYN_SYSTEM_PORT"},
       .how_to_show_page = "give its worker a DYN_SYSTEM_PORT"}};
  return kPrograms;
}

// What the command runs, with its first argument. For an interpreter, that is its script or module.
std::string program_in(const std::vector<std::string>& command) {
  const auto name_of = [](const std::string& path) { return std::filesystem::path(path).filename().string(); };
  auto word = command.begin();
  if (word->starts_with("ray::")) return *word;
  if (name_of(*word).starts_with("python")) {
    word = std::find_if(word + 1, command.end(),
                        [](const std::string& one) { return !one.starts_with('-') || one == "-m" || one == "-c"; });
  }
  return word == command.end() ? "" : fmt::format("{} {}", name_of(*word), word + 1 == command.end() ? "" : word[1]);
}

}  // namespace

const ServerProgram* server_started_by(const std::vector<std::string>& command) {
  const std::string program = command.empty() ? "" : program_in(command) + " ";
  const auto starts_it = [&](std::string_view start) {
    const bool is_whole = !start.starts_with('-') && !start.starts_with("ray::");
    return program.starts_with(start) && (!is_whole || program[start.size()] == ' ');
  };
  const auto found = std::ranges::find_if(
      known_programs(), [&](const ServerProgram& one) { return std::ranges::any_of(one.commands, starts_it); });
  return found == known_programs().end() ? nullptr : &*found;
}

std::optional<std::string> option_in(const std::vector<std::string>& command, const ServerProgram::Texts& names) {
  std::optional<std::string> value;
  for (auto word = command.begin(); word != command.end(); ++word) {
    const std::size_t equals = word->find('=');
    if (std::ranges::count(names, std::string_view(*word).substr(0, equals)) == 0) continue;
    if (equals != std::string::npos) value = word->substr(equals + 1);
    if (equals == std::string::npos && word + 1 != command.end()) value = word[1];
  }
  return value;
}

}  // namespace wattune
