#include "base/log.hpp"
#include "cli/attended_run.hpp"
#include "cli/commands.hpp"
#include "cli/shared_options.hpp"
#include "control/limits.hpp"
#include "os/interrupt.hpp"
#include "drive/stored_best.hpp"

namespace wattune {
namespace {

StoredBest look_up(const Store& store, const JobKey& job, const Selection& selection, const std::string& gpu,
                   const HoldOptions& hold) {
  const auto stored = find_stored_best(store, job, selection.gpus);
  if (!stored) {
    const auto elsewhere = store.bests(job);
    throw bad_input("no setting is stored for this job on {}{}. Tune it first:\n  {}",
                    selection.gpus.empty() ? "a machine without a GPU" : device_name_of(selection.gpus),
                    elsewhere.empty() ? "" : ", only on " + elsewhere.front().visible_device,
                    command_line_for("tune", job, gpu, hold));
  }
  const Best& best = stored->best;
  note("Running at {}, tuned on {:.10} for {}.", best.changes.empty() ? "the default setting" : to_text(best.changes),
       best.tuned_at, best.goal.text());
  return *stored;
}

}  // namespace

int run_command(Arguments& arguments) {
  std::string gpu, name;
  Setting setting, parameters;
  RunOptions options;
  HoldOptions hold;
  arguments.option("--set", "SETTING", "Use this, such as core_mhz=900,power_limit_w=200, not the stored best",
                   [&](const std::string& text) { setting = parse_setting(text); });
  add_gpu_option(arguments, gpu);
  add_name_option(arguments, name);
  add_hold_options(arguments, hold);
  add_timing_options(arguments, options);
  const Words command = arguments.parse_with_command();

  const JobKey job = job_key(name, command);
  Store store;
  const Selection selection = open_gpus(gpu);
  Selection to_change = selection;
  const bool is_explicit = !setting.empty();
  if (setting.empty()) {
    StoredBest stored = look_up(store, job, selection, gpu, hold);
    setting = stored.best.changes;
    to_change.gpus = stored.gpus;
    options.exported = stored.best.exported;
    for (const auto& [parameter, value] : stored.best.changes) {
      if (!is_knob(parameter)) parameters.insert(setting.extract(parameter));
    }
    options.fills_places = !parameters.empty();
  }
  Station station{.meter = std::make_unique<Meter>(parameters.empty() ? selection.required().gpus : selection.gpus),
                  .variables = selection.variables};
  if (!setting.empty()) {
    const Setting supported = supported_setting(to_change.gpus, setting);
    if (supported != setting) note("Using {}, the nearest that the GPU supports.", to_text(supported));
    setting = supported;
    catch_interrupts();
    station.hold = std::make_unique<GpuHold>(to_change, hold);
    if (!station.hold->survey_with_own_load(knobs_in(setting)))
      note("The clock is set once the job loads the GPU, since only a load shows an administrator's lock.");
    // A stored setting is lowered to what is allowed now, but what the user typed is not.
    if (is_explicit) supported_setting(station.hold->gpus(), setting, station.hold->status().ceiling);
  }
  setting.merge(parameters);
  return attended_run(station, job, setting, options, &store, selection.why_none, arguments.json());
}

}  // namespace wattune
