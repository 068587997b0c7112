#pragma once

#include <functional>
#include <string>

#include "base/document.hpp"
#include "base/power_profile.hpp"
#include "device/selection.hpp"
#include "logs/power_log.hpp"
#include "meter/heater.hpp"
#include "profile/power_recorder.hpp"
#include "profile/reconstruction.hpp"

namespace wattune {

struct Repetition {
  std::function<MarkedRun()> work;  // one run, timed on the monotonic clock
  std::function<void()> reset;      // optional; what it draws is left out
  double duration_s = 30;
  std::uint64_t seed = 0;
  bool energy_only = false;  // lets very short runs go back to back, which shows their energy best
  Heater* heater = nullptr;
  SensorBelief belief;  // a window or lag here overrides the GPU's own
};

// A command as the work. A line "wattune-phase NAME" on either of its streams marks the start of a phase.
std::function<MarkedRun()> command_work(Words words, Variables variables, std::optional<double> timeout_s);

// One that starts now.
void add_phase(std::vector<PhaseMark>& phases, std::string_view name);

// Repeats the work with random gaps. One profile for each GPU, without a workload's name.
std::vector<PowerProfile> profile_live(const std::vector<Gpu>& gpus, const Repetition& repetition);
// The same after the warm-up, with a recorder that is being polled, and on its clock.
std::vector<PowerProfile> profile_recorded(PowerRecorder& recorder, const Repetition& repetition);

// The one whose power rose most above idle.
const PowerProfile& busiest_of(const std::vector<PowerProfile>& profiles);

Document document_of(const PowerProfile& profile);

// `gpu` is an ID in the log, and is needed only if it has several.
PowerProfile profile_log(const std::string& log_path, const std::string& marks_path, const LogOptions& options,
                         const std::string& gpu, const SensorBelief& belief);

}  // namespace wattune
