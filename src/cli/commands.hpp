#pragma once

#include <span>

#include "cli/arguments.hpp"

namespace wattune {

struct CommandInfo {
  const char* task;  // the heading under which the overview lists it
  const char* name;
  const char* operands;
  const char* summary;
  const char* example;
  const char* common_options;  // which its help shows first, with spaces between
  int (*run)(Arguments&);      // returns the exit status
};

std::span<const CommandInfo> commands();

int allow_command(Arguments& arguments);
int auto_command(Arguments& arguments);
int bench_command(Arguments& arguments);
int calibrate_command(Arguments& arguments);
int defaults_command(Arguments& arguments);
int doctor_command(Arguments& arguments);
int devices_command(Arguments& arguments);
int energy_command(Arguments& arguments);
int export_command(Arguments& arguments);
int fit_command(Arguments& arguments);
int forget_command(Arguments& arguments);
int heat_command(Arguments& arguments);
int import_command(Arguments& arguments);
int list_command(Arguments& arguments);
int measure_command(Arguments& arguments);
int predict_command(Arguments& arguments);
int profile_command(Arguments& arguments);
int report_command(Arguments& arguments);
int restore_command(Arguments& arguments);
int run_command(Arguments& arguments);
int savings_command(Arguments& arguments);
int space_command(Arguments& arguments);
int tune_command(Arguments& arguments);

}  // namespace wattune
