#pragma once

#include "base/best.hpp"
#include "cli/arguments.hpp"
#include "rerun/command_runner.hpp"
#include "store/store.hpp"

namespace wattune {

// Wattune's own trouble never keeps the job of `run` or `measure` from running, unless the user asked for that.
class OwnTrouble {
 public:
  void declare(Arguments& arguments) {
    arguments.flag("--strict", strict_,
                   "Stop if Wattune itself has a problem (default: warn, and run the command anyway)");
  }

  bool is_strict() const { return strict_; }

  // False, after a warning that ends with the consequence, if the work threw.
  bool tolerate(std::string_view consequence, const std::function<void()>& work) const;

  // Null if it cannot be opened.
  std::unique_ptr<Store> open_store() const;
  // GPUs that the user named must exist, since the job would otherwise run on others.
  Selection open_gpus_or_none(const std::string& wanted) const;

 private:
  bool strict_ = false;
};

// A measurement that cannot be stored is still shown.
void show_and_store(const Measurement& measurement, int status, Store* store, const std::string& why_no_gpu, bool json);

struct AttendedJob {
  JobKey key;
  Setting setting;  // its knobs are in force already
  RunOptions options;
  std::string why_no_gpu;
  // Optional. It is called when the job has ended, and says whether the knobs were in force throughout.
  std::function<bool()> has_held_knobs;
};

// What `measure` and `run` share: runs the job once, puts the GPUs back, stores and prints the measurement, and
// returns the job's exit status, whatever else goes wrong by then.
int attended_run(GpuSetup& setup, AttendedJob job, Store* store, bool json);

}  // namespace wattune
