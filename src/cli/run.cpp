#include <unistd.h>

#include <csignal>

#include "auto/watcher.hpp"
#include "base/log.hpp"
#include "cli/attended_run.hpp"
#include "cli/commands.hpp"
#include "cli/shared_options.hpp"
#include "control/limits.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "rerun/stored_best.hpp"

namespace wattune {
namespace {

constexpr const char* kRunsUntuned = "The command runs at the default setting.";

StoredBest look_up(const Store& store, const JobKey& job, const Selection& selection, const std::string& gpu,
                   const HoldOptions& hold) {
  if (const auto stored = find_stored_best(store, job, selection.gpus)) return *stored;
  const auto elsewhere = store.bests(job);
  throw bad_input("no setting is stored for this job on {}{}. To tune it:\n  {}",
                  selection.gpus.empty() ? "a machine without a GPU" : device_name_of(selection.gpus),
                  elsewhere.empty() ? "" : ", only on " + elsewhere.front().visible_device,
                  command_line_for("tune", job, gpu, hold));
}

// Changes the knobs to what the GPUs support. A stored setting is lowered to what is allowed now, but one that the user
// typed is refused.
std::unique_ptr<GpuHold> hold_at(Setting& knobs, const Selection& selection, const HoldOptions& options,
                                 bool was_typed) {
  const Setting supported = supported_setting(selection.required().gpus, knobs);
  if (supported != knobs) note("Using {}, the nearest that the GPU supports.", to_text(supported));
  knobs = supported;
  catch_interrupts();
  auto hold = std::make_unique<GpuHold>(selection, options);
  if (!hold->survey_with_own_load(knobs_in(knobs)))
    note("The clock is set once the job loads the GPU, since only a load shows an administrator's lock.");
  if (was_typed) supported_setting(hold->gpus(), knobs, hold->status().ceiling);
  hold->reach(knobs);
  return hold;
}

// The job starts at its stored setting, at which the hold is, and is then tuned as under `auto`.
void steer_from(const Best& best, std::unique_ptr<GpuHold> hold, Watcher& watcher, AttendedJob& job) {
  const std::vector<std::string> uuids = uuids_of(hold->gpus());
  watcher.use_hold(std::move(hold));
  WatchedJob& watched = watcher.add({{}, job.key.workload(), {uuids.begin(), uuids.end()}}, Around::more_work);
  watched.watch().start_from(best);
  // With a pattern for the time, files are read for that, and their lines come here too.
  if (!job.options.time_pattern) watched.output().follow_process(getpid());
  job.options.on_output = [&watched](int stream, std::string_view bytes) {
    watched.output().printed().add(stream, bytes, monotonic_s());
  };
  job.options.on_start = [&](const Job& started) {
    watched.set_job(started);
    watcher.start();
  };
  // A container or a scheduler follows SIGTERM with SIGKILL for everything, perhaps before the job has ended.
  job.options.while_running = [&] {
    if (interrupt_signal() == SIGTERM) watcher.stop_tuning();
  };
  job.has_held_knobs = [&] {
    watcher.stop();
    const bool has_held = watched.watch().holds_stored_setting();
    watched.watch().machine().give_up();
    return has_held;
  };
}

}  // namespace

int run_command(Arguments& arguments) {
  std::string gpu, name;
  AttendedJob job;
  HoldOptions hold{.may_ask_slurm = is_in_slurm_job()};
  OwnTrouble trouble;
  arguments.option("--set", "SETTING",
                   "Use this setting instead of the stored one, such as core_mhz=900,power_limit_w=200",
                   [&](const std::string& text) { job.setting = parse_setting(text); });
  add_gpu_option(arguments, gpu);
  add_name_option(arguments, name);
  add_hold_options(arguments, hold);
  add_timing_options(arguments, job.options);
  trouble.declare(arguments);
  const Words command = arguments.parse_with_command();
  job.key = job_key(name, command);

  pass_on_other_signals();
  const auto store = trouble.open_store();
  const Selection selection = trouble.open_gpus_or_none(gpu);
  job.why_no_gpu = selection.why_none;
  GpuSetup setup{.variables = selection.variables};
  std::optional<StoredBest> stored;
  std::optional<Watcher> watcher;
  if (!job.setting.empty()) {
    setup.hold = hold_at(job.setting, selection, hold, true);
  } else if (store) {
    trouble.tolerate(kRunsUntuned, [&] { stored = look_up(*store, job.key, selection, gpu, hold); });
  }
  if (stored) {
    const Best& best = stored->best;
    job.setting = without_knobs(best.changes);
    job.options.exported = best.exported;
    job.options.fills_places = !job.setting.empty();
    Setting knobs = best.changes;
    std::erase_if(knobs, [](const auto& entry) { return !is_knob(entry.first); });
    const Selection tuned{stored->gpus, selection.variables, selection.why_none};
    const auto start_tuned = [&] {
      watcher.emplace(WatchOptions{best.goal, hold}, selection);
      auto held = hold_at(knobs, tuned, watcher->options().hold, false);
      steer_from(best, std::move(held), *watcher, job);
    };
    if (knobs.empty() || trouble.tolerate(kRunsUntuned, start_tuned)) {
      job.setting.merge(knobs);
      note("Running at {}, tuned on {:.10} for {}.", job.setting.empty() ? "the default setting" : to_text(job.setting),
           best.tuned_at, best.goal.text());
    }
  }
  setup.meter = std::make_unique<Meter>(selection.gpus);
  return attended_run(setup, std::move(job), store.get(), arguments.json());
}

}  // namespace wattune
