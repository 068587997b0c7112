// Options that mean the same in every command that has them.
#pragma once

#include <string>

#include "base/best.hpp"
#include "cli/arguments.hpp"
#include "control/hold.hpp"
#include "device/selection.hpp"
#include "rerun/command_runner.hpp"
#include "rerun/open_gpus.hpp"

namespace wattune {

void add_gpu_option(Arguments& arguments, std::string& gpu);
void add_name_option(Arguments& arguments, std::string& name);
void add_hold_options(Arguments& arguments, HoldOptions& options);
void add_prepare_option(Arguments& arguments, RunOptions& options);
void add_timing_options(Arguments& arguments, RunOptions& options);
void add_heat_options(Arguments& arguments, HeatOptions& options);
void add_goal_options(Arguments& arguments, Goal& goal);

// Refuses, before any work is done, a file that cannot be written or that is an input or the store. Empty is fine.
void check_destination(const std::string& path, Words inputs = {});

JobKey job_key(const std::string& name, const Words& command);

// A command line that says `verb` about the same job and GPUs.
std::string command_line_for(const char* verb, const JobKey& job, const std::string& gpu, const HoldOptions& hold);

}  // namespace wattune
