#pragma once

#include <string>
#include <vector>

#include "base/secrets.hpp"
#include "bench/stopping_rule.hpp"
#include "rerun/command_runner.hpp"
#include "space/parameter.hpp"

namespace wattune {

// A grid of commands. A *point* is one combination of the program's parameters. Its *cells* are each command at each
// combination of knobs; they are run in turn on the same GPUs, because they are compared with each other.
struct BenchPlan {
  std::vector<std::string> commands;
  bool shell = false;
  ParameterGrid points;
  ParameterGrid knobs;
  RunOptions run;
  StoppingRule rule;
  std::size_t warmup = 1;
  bool retry_failed = false;

  std::string threads;  // the parameter over which scaling is judged
  bool weak_scaling = false;

  std::size_t cells() const { return knobs.size() * commands.size(); }
  std::size_t command_of(std::size_t cell) const { return cell % commands.size(); }

  Setting setting_of(std::size_t point, std::size_t cell) const {
    Setting setting = points.at(point);
    setting.merge(knobs.at(cell / commands.size()));
    return setting;
  }

  // As it is stored and shown.
  std::string workload(std::size_t index) const { return without_secrets(commands[index]); }

  CommandTemplate command(std::size_t index) const {
    return shell ? CommandTemplate::script(commands[index]) : CommandTemplate::from_line(commands[index]);
  }
};

// Each cell's runs, in order, without those that were interrupted.
using PointRuns = std::vector<std::vector<Measurement>>;

}  // namespace wattune
