#include "cli/attended_run.hpp"

#include <csignal>

#include "base/json.hpp"
#include "base/log.hpp"
#include "cli/output.hpp"
#include "device/rapl.hpp"
#include "os/interrupt.hpp"
#include "rerun/measurement_report.hpp"
#include "rerun/open_gpus.hpp"

namespace wattune {

bool OwnTrouble::tolerate(std::string_view consequence, const std::function<void()>& work) const {
  try {
    work();
    return true;
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    if (strict_) throw;
    warn("{}\n{}", error.what(), consequence);
    return false;
  }
}

std::unique_ptr<Store> OwnTrouble::open_store() const {
  std::unique_ptr<Store> store;
  tolerate("The command runs without the store.", [&] { store = std::make_unique<Store>(); });
  return store;
}

Selection OwnTrouble::open_gpus_or_none(const std::string& wanted) const {
  if (!wanted.empty()) return open_gpus(wanted);
  Selection selection{.why_none = "it is not known which GPUs the command sees"};
  tolerate("The command runs unmeasured.", [&] { selection = open_gpus(wanted); });
  return selection;
}

void show_and_store(const Measurement& measurement, int status, Store* store, const std::string& why_no_gpu,
                    bool json) {
  if (!measurement.ok()) warn("{}", measurement.detail);
  warn_about_energy(measurement);
  warn_about_other_work(measurement);
  if (Rapl::instance().needs_permission()) note("CPU energy is unknown: {}", Rapl::instance().why_unavailable());
  try {
    if (store != nullptr) store->add(measurement);
  } catch (const Error& error) {
    warn("the measurement was not stored: {}", error.what());
  }
  if (json) {
    if (measurement.gpus.empty()) warn("GPU energy is unknown: {}", why_no_gpu);
    Json result = measurement_json(measurement);
    result["exit_status"] = status;
    print_json(result);
  } else {
    // Standard output is the job's, as under `time`.
    note("{}", trim(measurement_text(measurement, why_no_gpu)));
  }
}

int attended_run(GpuSetup& setup, AttendedJob job, Store* store, bool json) {
  job.options.attended = true;
  if (json) job.options.output = RunOptions::Output::on_stderr;
  CommandRunner runner(setup, job.key.workload(), {job.key.command}, job.options);
  Measurement measurement = runner.run({job.setting});
  if (job.has_held_knobs && !job.has_held_knobs()) measurement.setting = without_knobs(measurement.setting);
  if (setup.hold) setup.hold->release_or_warn();

  const bool timed_out = measurement.status == Status::timeout;
  const int status = timed_out ? static_cast<int>(Fault::work_failed) : runner.exit_status();
  try {
    show_and_store(measurement, status, store, job.why_no_gpu, json);
  } catch (const Error& error) {
    warn("{}", error.what());
  }
  // A shell leaves a loop on Ctrl-C only if its child died of it.
  if (interrupt_signal() == SIGINT && status == 128 + SIGINT) throw Interrupted(SIGINT);
  return status;
}

}  // namespace wattune
