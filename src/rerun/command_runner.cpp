#include "rerun/command_runner.hpp"

#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/log.hpp"
#include "base/secrets.hpp"
#include "base/units.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"

namespace wattune {
namespace {

using End = ProcessResult::End;

off_t first_input_offset() {
  static const off_t offset = isatty(STDIN_FILENO) != 0 ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR);
  return offset;
}

}  // namespace

std::pair<Status, std::string> failure_of(const ProcessResult& process) {
  if (process.end == End::timed_out) {
    return {Status::timeout, "timed out after " + duration_text(process.end_s - process.start_s)};
  }
  if (process.end == End::stopped) return {Status::interrupted, "was interrupted"};
  if (process.end == End::signalled) {
    return {Status::crashed, fmt::format("was killed by signal {} ({})", process.code, strsignal(process.code))};
  }
  if (process.code != 0) return {Status::failed, fmt::format("exited with status {}", process.code)};
  return {Status::ok, ""};
}

std::string RunOptions::key() const {
  return fmt::format("{} {} {} {} {}", shell_quote(without_secrets(prepare)),
                     shell_quote(time_pattern ? time_pattern->text() : ""), heat.target_c.value_or(0), digest_output,
                     shell_line(exported));
}

CommandRunner::CommandRunner(GpuSetup& setup, std::string workload, CommandTemplate command, RunOptions options)
    : setup_(setup),
      workload_(std::move(workload)),
      command_(std::move(command)),
      options_(std::move(options)),
      input_offset_(first_input_offset()) {}

Measurement CommandRunner::run(const Trial& trial) {
  try {
    return measure(trial);
  } catch (const NotStarted& error) {
    if (!options_.failures_are_results) throw;
    Measurement failure = setup_.meter->blank_measurement();
    failure.workload = workload_;
    failure.setting = trial.setting;
    failure.status = Status::failed;
    failure.detail = error.what();
    return failure;
  }
}

Measurement CommandRunner::measure(const Trial& trial) {
  throw_if_interrupted();
  prepare(trial.setting);
  if (setup_.heater) setup_.heater->keep_warm();
  // For an attended run the caller has done this, since only it knows whether trouble may keep the job from running.
  if (setup_.hold && !options_.attended) {
    setup_.hold->refuse_if_shared();
    setup_.hold->reach(setup_.changes_for(trial.setting));
  }
  ProcessPlan plan = plan_for(command_, trial.setting);
  const bool may_cut = trial.cut_after_s && (!plan.timeout_s || trial.cut_after_s < plan.timeout_s);
  if (may_cut) plan.timeout_s = trial.cut_after_s;
  OutputWatcher output(options_.time_pattern, options_.digest_output);

  Meter& meter = *setup_.meter;
  GpuUsers users;
  users.look_before(meter.gpus(), !options_.attended || setup_.hold);
  const SpanId span = meter.open();
  ProcessResult process;
  try {
    process = run_watched(plan, output, &users);
  } catch (const std::exception&) {
    meter.discard(span);
    throw;
  }
  meter.close(span);
  if (options_.ends_leftovers) end_job({plan.marker, {}});
  Measurement measurement = meter.take(span);

  users.fill(measurement);
  measurement.workload = workload_;
  measurement.setting = trial.setting;
  measurement.time_s = measurement.wall_s = process.end_s - process.start_s;
  measurement.counters.insert({{"user_s", process.user_s}, {"system_s", process.system_s}});
  if (process.peak_memory_bytes) measurement.counters["peak_memory_bytes"] = *process.peak_memory_bytes;
  if (process.was_suspended) measurement.counters[kSuspended] = 1;
  if (options_.digest_output) measurement.counters[kOutputDigest] = output.digest();
  exit_status_ = process.exit_status();
  if (measurement.ok()) judge(process, output, measurement);
  try {
    check_setting(measurement);
  } catch (const Error& error) {
    if (!options_.attended) throw;
    warn("{}", error.what());
    measurement.setting = without_knobs(measurement.setting);
  }
  if (may_cut && measurement.status == Status::timeout) measurement.status = Status::cut_short;
  return measurement;
}

ProcessPlan CommandRunner::plan_for(const CommandTemplate& command, const Setting& setting) const {
  auto [words, variables] = command.with(options_.fills_places ? setting : Setting{});
  for (const std::string& name : options_.exported) variables[name] = to_text(setting.at(name));
  variables.insert(setup_.variables.begin(), setup_.variables.end());
  ProcessPlan plan{.words = std::move(words),
                   .variables = std::move(variables),
                   .marker = random_token(),
                   .timeout_s = options_.timeout_s,
                   .job_handles_signals = options_.attended};
  // Every run must read the same input: a file from the same place, or else nothing.
  if (!options_.attended && (input_offset_ < 0 || lseek(STDIN_FILENO, input_offset_, SEEK_SET) < 0)) {
    plan.streams.in = null_device();
  }
  if (options_.output == RunOptions::Output::on_stderr) plan.streams.out = STDERR_FILENO;
  if (options_.output == RunOptions::Output::hidden) plan.streams.out = plan.streams.err = null_device();
  return plan;
}

// No run is kept under a setting that was not in force.
void CommandRunner::check_setting(Measurement& run) const {
  if (!setup_.hold || !setup_.hold->is_intact() || run.status == Status::device_lost) return;
  for (const auto& [knob, cause] : setup_.hold->knobs_not_reached(run)) {
    if (options_.attended) {
      warn("{}, so the run is recorded without {}", cause, knob);
      run.setting.erase(knob);
    } else if (run.ok()) {
      run.status = Status::failed;
      run.detail = cause;
      run.time_s.reset();
    }
  }
}

ProcessResult CommandRunner::run_watched(ProcessPlan& plan, OutputWatcher& output, GpuUsers* users) const {
  if (options_.time_pattern || options_.output == RunOptions::Output::hidden) {
    plan.on_output = [&](int stream, std::string_view bytes) { output.add(stream, bytes); };
  }
  if (options_.on_output) {
    plan.leaves_files_alone = !plan.on_output;
    plan.on_output = [&](int stream, std::string_view bytes) {
      if (options_.time_pattern) output.add(stream, bytes);
      options_.on_output(stream, bytes);
    };
  }
  GpuHold* hold = setup_.hold.get();
  // A trial is ended if we die, but a job that runs for its own sake goes on. The marker goes first, so that there is
  // no moment at which the guardian could not find the trial.
  const auto have_ended_with_us = [&](const Job& job) {
    if (hold != nullptr && !options_.attended) hold->watch(job);
  };
  Job job{plan.marker, {}};
  have_ended_with_us(job);
  plan.on_start = [&](pid_t pid) {
    job.root = identify_process(pid).value_or(ProcessId{});
    have_ended_with_us(job);
    if (options_.on_start) options_.on_start(job);
  };
  plan.should_stop = [&] {
    try {
      if (users != nullptr) users->look(setup_.meter->gpus(), job, monotonic_s());
      if (hold != nullptr) hold->check_in();
      if (options_.while_running) options_.while_running();
    } catch (const std::exception& error) {
      if (!options_.attended) throw;
      warn("{}", error.what());
      if (hold != nullptr) hold->release_or_warn();
    }
    // A container or a scheduler follows SIGTERM with SIGKILL for everything, perhaps before the job has ended.
    if (hold != nullptr && interrupt_signal() == SIGTERM) hold->release_or_warn();
    return !options_.attended && setup_failed();
  };
  const ProcessResult process = run_process(plan);
  have_ended_with_us({});
  output.finish();
  return process;
}

void CommandRunner::prepare(const Setting& setting) const {
  if (options_.prepare.empty()) return;
  ProcessPlan plan = plan_for(CommandTemplate::script(options_.prepare), setting);
  plan.streams.in = null_device();
  OutputWatcher output(std::nullopt);
  const auto [status, cause] = failure_of(run_watched(plan, output));
  throw_if_interrupted();
  if (status == Status::ok) return;
  throw NotStarted(Fault::work_failed,
                   std::string(trim(fmt::format("the --prepare command {}\n{}", cause, output.tail()))));
}

bool CommandRunner::setup_failed() const {
  return setup_.meter->gpu_lost() || (setup_.hold && !setup_.hold->is_intact());
}

void CommandRunner::judge(const ProcessResult& process, const OutputWatcher& output, Measurement& measurement) const {
  auto [status, cause] = failure_of(process);
  if (setup_.hold && !setup_.hold->is_intact()) {
    status = Status::interrupted;
    cause = interrupt_signal() != 0 ? "was interrupted" : "lost its setting, because the guardian died";
  } else if (interrupt_signal() != 0 && (status != Status::ok || !options_.attended)) {
    status = Status::interrupted;
    cause = "was interrupted";
  } else if (status == Status::ok && options_.time_pattern) {
    measurement.time_s = output.time_s();
    if (!(measurement.time_s > 0)) {
      status = Status::no_time;
      cause = fmt::format("printed no time above 0 that matches '{}'", options_.time_pattern->text());
    }
  }
  measurement.status = status;
  if (status == Status::ok) return;
  measurement.time_s.reset();
  measurement.detail = "the command " + cause;
  if (const std::string tail = output.tail(); !tail.empty() && options_.output == RunOptions::Output::hidden) {
    measurement.detail += "; its output ended with:\n" + tail;
  }
}

}  // namespace wattune
