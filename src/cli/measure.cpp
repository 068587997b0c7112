#include "base/log.hpp"
#include "cli/attended_run.hpp"
#include "cli/commands.hpp"
#include "cli/shared_options.hpp"
#include "os/interrupt.hpp"
#include "profile/profiling.hpp"

namespace wattune {
namespace {

Measurement measure_repeated(const GpuSetup& setup, const JobKey& job, std::optional<double> timeout_s,
                             double duration_s) {
  const std::vector<Gpu>& gpus = setup.meter->gpus();
  catch_interrupts();
  const auto profiles = profile_live(gpus, {.work = command_work(job.command, setup.variables, timeout_s),
                                            .duration_s = duration_s,
                                            .energy_only = true,
                                            .heater = setup.heater.get()});
  note("These are the figures of one run, from {}.", counted(profiles[0].runs, "run"));
  Measurement measurement = setup.meter->blank_measurement();
  measurement.workload = job.workload();
  measurement.time_s = measurement.wall_s = profiles[0].run_s;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    measurement.gpus.push_back({gpus[i].uuid, gpus[i].name, profiles[i].energy_j, profiles[i].energy_error_j});
    if (!profiles[i].energy_j) measurement.gpus.back().energy_note = "the runs were too few; repeat them for longer";
  }
  total_gpu_energy(measurement);
  return measurement;
}

}  // namespace

int measure_command(Arguments& arguments) {
  std::string gpu, name;
  RunOptions options;
  std::optional<double> repeat_s;
  bool no_store = false;
  OwnTrouble trouble;
  add_gpu_option(arguments, gpu);
  add_name_option(arguments, name);
  add_timing_options(arguments, options);
  arguments.duration("--repeat", repeat_s,
                     "For a command too short to measure: repeat it for this long, and report the energy of one run");
  add_heat_options(arguments, options.heat);
  arguments.flag("--no-store", no_store, "Do not store the measurement");
  trouble.declare(arguments);
  const Words command = arguments.parse_with_command();
  const JobKey job = job_key(name, command);
  if (repeat_s && options.time_pattern) throw bad_input("--time-regex does not go with --repeat");

  if (!repeat_s) pass_on_other_signals();
  const auto store = no_store ? nullptr : trouble.open_store();
  const Selection selection = trouble.open_gpus_or_none(gpu);
  GpuSetup setup{.meter = std::make_unique<Meter>(repeat_s ? selection.required().gpus : selection.gpus),
                 .heater = heater_for(selection, options.heat),
                 .variables = selection.variables};
  if (!repeat_s) return attended_run(setup, {job, {}, options, selection.why_none}, store.get(), arguments.json());
  try {
    show_and_store(measure_repeated(setup, job, options.timeout_s, *repeat_s), 0, store.get(), "", arguments.json());
  } catch (const CannotRun& error) {
    throw error.as_from_a_shell();
  }
  return 0;
}

}  // namespace wattune
