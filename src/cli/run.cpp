#include "base/log.hpp"
#include "cli/attended_run.hpp"
#include "cli/commands.hpp"
#include "cli/shared_options.hpp"
#include "control/limits.hpp"
#include "os/interrupt.hpp"
#include "workflow/stored_best.hpp"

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
  if (!best.found_locks.empty() && !best.changes.empty() && !hold.found) {
    throw device_error("this job was tuned under a clock lock. Add --found {} if it is still there, or --found none",
                       to_text(best.found_locks));
  }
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
  std::vector<Gpu> to_change = selection.gpus;
  if (setting.empty()) {
    StoredBest stored = look_up(store, job, selection, gpu, hold);
    setting = stored.best.changes;
    to_change = stored.gpus;
    options.exported = stored.best.exported;
    for (const auto& [parameter, value] : stored.best.changes) {
      if (!is_knob(parameter)) parameters.insert(setting.extract(parameter));
    }
    options.fills_places = !parameters.empty();
  }
  Station station{.meter = std::make_unique<Meter>(parameters.empty() ? selection.required().gpus : selection.gpus),
                  .variables = selection.variables};
  if (!setting.empty()) {
    const Setting supported = supported_setting(to_change.front(), setting, {});
    if (supported != setting) note("Using {}, the nearest that the GPU supports.", to_text(supported));
    setting = supported;
    catch_interrupts();
    station.hold = std::make_unique<GpuHold>(to_change, hold);
    for (const Gpu& held : to_change) check_locks_at_rest(held, setting, hold.found);
  }
  setting.merge(parameters);
  return attended_run(station, job, setting, options, &store, selection.why_none, arguments.json());
}

}  // namespace wattune
