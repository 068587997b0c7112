#pragma once

#include <memory>
#include <optional>
#include <string>

#include "control/hold.hpp"
#include "control/ownership.hpp"
#include "meter/heater.hpp"
#include "meter/meter.hpp"
#include "os/process.hpp"
#include "rerun/command_template.hpp"
#include "rerun/output_watcher.hpp"
#include "rerun/runner.hpp"

namespace wattune {

// The GPUs on which commands run: their meter and, if their knobs are to change, the hold on them.
struct GpuSetup {
  std::unique_ptr<Meter> meter;
  std::unique_ptr<GpuHold> hold;
  std::unique_ptr<Heater> heater;
  Variables variables;
  // Knobs at these values are left alone.
  Setting as_found;

  Setting changes_for(const Setting& setting) const { return knob_changes(setting, as_found); }
};

struct RunOptions {
  enum class Output { shown, on_stderr, hidden };
  Output output = Output::shown;
  // One run for the user's own sake: it keeps the terminal and its signals, and no fault of ours ends it.
  bool attended = false;
  std::string prepare;  // a shell command, run unmeasured before each run
  std::optional<TimePattern> time_pattern;
  std::optional<double> timeout_s;
  HeatOptions heat;
  bool fills_places = false;  // such as {side}, from the setting
  Words exported;             // the setting's names that become environment variables
  // A command that cannot start, or whose preparation fails, is a failed run instead of an error.
  bool failures_are_results = false;
  bool digest_output = false;
  bool ends_leftovers = false;  // whatever a run leaves running, which would load the GPU during the next
  // For whoever steers an attended job. The last is called a few times a second.
  std::function<void(const Job&)> on_start;
  std::function<void(int stream, std::string_view bytes)> on_output;
  std::function<void()> while_running;

  // Runs can be pooled only if this is the same.
  std::string key() const;
};

// The status, and its cause as a predicate: "exited with status 3".
std::pair<Status, std::string> failure_of(const ProcessResult& process);

class CommandRunner : public Runner {
 public:
  CommandRunner(GpuSetup& setup, std::string workload, CommandTemplate command, RunOptions options);

  Measurement run(const Trial& trial) override;

  // Of the last run, as a shell reports it.
  int exit_status() const { return exit_status_; }

 private:
  Measurement measure(const Trial& trial);
  ProcessPlan plan_for(const CommandTemplate& command, const Setting& setting) const;
  ProcessResult run_watched(ProcessPlan& plan, OutputWatcher& output, GpuUsers* users = nullptr) const;
  void check_setting(Measurement& run) const;
  void prepare(const Setting& setting) const;
  bool setup_failed() const;
  void judge(const ProcessResult& process, const OutputWatcher& output, Measurement& measurement) const;

  GpuSetup& setup_;
  std::string workload_;
  CommandTemplate command_;
  RunOptions options_;
  off_t input_offset_;
  int exit_status_ = 0;
};

}  // namespace wattune
