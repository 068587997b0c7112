#include "cli/shared_options.hpp"

#include <filesystem>

#include "base/units.hpp"
#include "os/files.hpp"
#include "store/database.hpp"

namespace wattune {

void add_gpu_option(Arguments& arguments, std::string& gpu) {
  arguments.text(
      "--gpu", "GPU", gpu,
      "The GPUs to use, as indices or UUIDs from `wattune devices`, such as 0,1 (default: all that the job sees)");
}

void add_name_option(Arguments& arguments, std::string& name) {
  arguments.text("--name", "NAME", name,
                 "Store and find the job's results under this name, instead of its command and folder");
}

void add_hold_options(Arguments& arguments, HoldOptions& options) {
  arguments.option(
      "--found", "SETTING",
      "The clock lock that the GPU already has, such as core_mhz=1200, or `none`. Wattune then does not test for one",
      [&options](const std::string& text) {
        options.found = lowercase(text) == "none" ? Setting{} : parse_setting(text);
        for (const auto& [name, value] : *options.found) {
          if (name != kCoreMhz && name != kMemMhz) throw bad_input("it takes core_mhz, mem_mhz or none");
        }
      });
  arguments.flag("--force", options.force, "Change the GPU even if another process is computing on it");
}

void add_prepare_option(Arguments& arguments, RunOptions& options) {
  arguments.text("--prepare", "COMMAND", options.prepare, "A shell command to run before each run. It is not measured");
}

void add_timing_options(Arguments& arguments, RunOptions& options) {
  arguments.option("--time-regex", "REGEX",
                   "Use the time that the command prints, which this pattern's first group matches",
                   [&options](const std::string& text) { options.time_pattern.emplace(text); });
  arguments.duration("--timeout", options.timeout_s,
                     "End a run that takes longer than this, and every process that it started");
}

void add_heat_options(Arguments& arguments, HeatOptions& options) {
  arguments.option("--heat", "DEGREES", "Warm the GPU to this temperature before each run, such as 68C",
                   [&options](const std::string& text) { options.target_c = parse_temperature_c(text); });
  arguments.option(
      "--heat-with", "COMMAND", "A shell command that warms the GPU (default: cuBLAS matrix products)",
      [&options](const std::string& text) { options.command = CommandTemplate::script(text).with({}).words; });
}

void add_goal_options(Arguments& arguments, Goal& goal) {
  arguments.option(
      "--objective", "NAME",
      "What to minimise: energy (default), time, edp (energy times time) or ed2p (energy times time squared)",
      [&goal](const std::string& text) { goal.objective = kObjectiveNames.parse(text); });
  arguments.option("--max-slowdown", "SHARE",
                   "How much slower the job may run, such as 5% (the default). `none` sets no limit",
                   [&goal](const std::string& text) { goal.max_slowdown = parse_limit(text); });
  arguments.option("--host-power", "WATTS", "What the rest of the machine draws, such as 200W, to count its energy too",
                   [&goal](const std::string& text) { goal.host_power_w = parse_power_w(text); });
}

void check_destination(const std::string& path, Words inputs) {
  if (path.empty()) return;
  if (path == "-") throw bad_input("this output needs a file, not -");
  inputs.push_back(store_path());
  refuse_overwriting(path, inputs);
  // Opening and closing a pipe would end it for its reader.
  if (std::error_code ignored; !std::filesystem::is_fifo(path, ignored)) const OutputFile must_open(path);
}

JobKey job_key(const std::string& name, const Words& command) {
  return {name, command, std::filesystem::current_path()};
}

std::string command_line_for(const char* verb, const JobKey& job, const std::string& gpu, const HoldOptions& hold) {
  Words words{"wattune", verb};
  if (!gpu.empty()) words.insert(words.end(), {"--gpu", gpu});
  if (!job.name.empty()) words.insert(words.end(), {"--name", job.name});
  if (hold.found) words.insert(words.end(), {"--found", hold.found->empty() ? "none" : to_text(*hold.found)});
  return shell_line(words) + " -- " + shell_line(job.command);
}

}  // namespace wattune
