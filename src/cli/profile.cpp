#include "base/json.hpp"
#include "base/log.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/log_options.hpp"
#include "cli/output.hpp"
#include "cli/report_option.hpp"
#include "cli/shared_options.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "profile/profile_report.hpp"
#include "profile/profiling.hpp"
#include "store/store.hpp"

namespace wattune {
namespace {

constexpr const char* kCommandSection = "For a command";
constexpr const char* kLogSection = "For a log";

struct ProfileOptions {
  Repetition repetition;
  std::optional<double> duration_s;
  RunOptions run;
  LogOptions log;
  ReportOption report;
  std::string gpu, name, log_path, marks_path, csv_path, trace_path;
  bool no_store = false;
};

void declare_profile(Arguments& arguments, ProfileOptions& options) {
  add_gpu_option(arguments, options.gpu);
  add_name_option(arguments, options.name);
  arguments.duration("--sensor-window", options.repetition.belief.window_s,
                     "The time over which the sensor averages each reading, if you know it");
  arguments.duration("--sensor-lag", options.repetition.belief.lag_s,
                     "The sensor's time constant, for one that lags instead of averaging");
  arguments.text("--export-csv", "FILE", options.csv_path, "Write the profile and its confidence band as CSV");
  arguments.text("--export-trace", "FILE", options.trace_path, "Write a trace for ui.perfetto.dev");
  options.report.declare(arguments);
  arguments.flag("--no-store", options.no_store, "Do not store the profile");

  arguments.section(kCommandSection);
  arguments.duration("--duration", options.duration_s, "How long to repeat the command (default: 30s)");
  arguments.count("--seed", options.repetition.seed, 0, "The seed for the random pauses between runs");
  arguments.duration("--timeout", options.run.timeout_s,
                     "End a run that takes longer than this, and every process that it started");
  add_prepare_option(arguments, options.run);
  add_heat_options(arguments, options.run.heat);

  arguments.section(kLogSection);
  arguments.text("--log", "FILE", options.log_path, "Take the power from this nvidia-smi log");
  arguments.text("--marks", "FILE", options.marks_path,
                 "When each run in the log began and ended: a CSV with the columns start and end");
  add_log_options(arguments, options.log);
}

PowerProfile profile_of_command(ProfileOptions& options, const Words& command) {
  const Selection selection = open_gpus(options.gpu).required();
  const auto heater = heater_for(selection, options.run.heat);
  Repetition& repetition = options.repetition;
  repetition.duration_s = options.duration_s.value_or(repetition.duration_s);
  repetition.heater = heater.get();
  repetition.work = command_work(command, selection.variables, options.run.timeout_s);
  if (!options.run.prepare.empty()) {
    repetition.reset = command_work(CommandTemplate::script(options.run.prepare).with({}).words, selection.variables,
                                    options.run.timeout_s);
  }
  catch_interrupts();
  note("Repeating the command for {}.", duration_text(repetition.duration_s));
  const std::vector<PowerProfile> profiles = profile_live(selection.gpus, repetition);
  const PowerProfile& busiest = busiest_of(profiles);
  if (profiles.size() > 1)
    note("This is {}, the busiest; --gpu names another.", selection.gpus[&busiest - profiles.data()].label());
  return busiest;
}

}  // namespace

int profile_command(Arguments& arguments) {
  ProfileOptions options;
  declare_profile(arguments, options);
  const Words command = arguments.parse_with_command(false);
  if (command.empty() && (options.log_path.empty() || options.marks_path.empty())) {
    throw bad_input("give a command after --, or both --log FILE and --marks FILE");
  }
  arguments.refuse_section(command.empty() ? kCommandSection : kLogSection,
                           command.empty() ? "applies only to a command" : "does not go with a command");
  const SensorBelief& belief = options.repetition.belief;
  if (belief.window_s && belief.lag_s) throw bad_input("give --sensor-window or --sensor-lag, not both");
  for (const std::string& path : {options.csv_path, options.trace_path})
    check_destination(path, {options.log_path, options.marks_path});
  options.report.check({options.log_path, options.marks_path});
  const auto store = options.no_store ? nullptr : std::make_unique<Store>();

  PowerProfile profile = command.empty()
                             ? profile_log(options.log_path, options.marks_path, options.log, options.gpu, belief)
                             : profile_of_command(options, command);
  profile.workload = job_key(options.name, command.empty() ? Words{options.log_path} : command).workload();
  arguments.json() ? print_json(profile) : print(profile_text(profile));
  if (store) store->save(document_of(profile));
  if (!options.csv_path.empty()) write_file(options.csv_path, profile_csv(profile));
  if (!options.trace_path.empty()) write_file(options.trace_path, profile_trace(profile));
  options.report.write([&] { return profile_page(profile); });
  return options.report.status();
}

}  // namespace wattune
