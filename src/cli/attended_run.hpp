#pragma once

#include "base/best.hpp"
#include "drive/command_runner.hpp"
#include "store/store.hpp"

namespace wattune {

// A measurement that cannot be stored is still shown.
void show_and_store(const Measurement& measurement, int status, Store* store, const std::string& why_no_gpu, bool json);

// What `measure` and `run` share: runs the job once, puts the GPUs back, stores and prints the measurement, and
// returns the job's exit status, whatever else goes wrong by then.
int attended_run(Station& station, const JobKey& job, const Setting& setting, RunOptions options, Store* store,
                 const std::string& why_no_gpu, bool json);

}  // namespace wattune
