#include "cli/attended_run.hpp"

#include <csignal>

#include "base/json.hpp"
#include "base/log.hpp"
#include "cli/output.hpp"
#include "device/rapl.hpp"
#include "os/interrupt.hpp"
#include "drive/measurement_report.hpp"

namespace wattune {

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

int attended_run(Station& station, const JobKey& job, const Setting& setting, RunOptions options, Store* store,
                 const std::string& why_no_gpu, bool json) {
  options.attended = true;
  if (json) options.output = RunOptions::Output::on_stderr;
  CommandRunner runner(station, job.workload(), {job.command}, options);
  const Measurement measurement = runner.run({setting});
  if (station.hold) station.hold->release_or_warn();

  const bool timed_out = measurement.status == Status::timeout;
  const int status = timed_out ? static_cast<int>(Fault::work_failed) : runner.exit_status();
  show_and_store(measurement, status, store, why_no_gpu, json);
  // A shell leaves a loop on Ctrl-C only if its child died of it.
  if (interrupt_signal() == SIGINT && status == 128 + SIGINT) throw Interrupted(SIGINT);
  return status;
}

}  // namespace wattune
