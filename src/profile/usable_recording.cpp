#include "profile/usable_recording.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace wattune {

PowerRecording usable_part(const PowerRecording& recording) {
  constexpr double kBeyondAnyReading = 1e12, kSlackS = 0.1, kShortestStepS = 1e-7;
  PowerRecording usable;
  double origin_s = 0;
  for (const auto [t_s, power_w] : recording.samples) {
    if (!(std::abs(t_s) < kBeyondAnyReading && std::abs(power_w) < kBeyondAnyReading)) continue;
    if (usable.samples.empty()) origin_s = t_s;
    if (usable.samples.empty() || t_s - origin_s > usable.samples.back().t_s + kShortestStepS)
      usable.samples.push_back({t_s - origin_s, power_w});
  }
  if (usable.samples.size() < 2) throw bad_input("a profile needs at least two power samples at different times");
  if (recording.runs.empty()) throw bad_input("a profile needs at least one marked run");

  const double last_s = usable.samples.back().t_s;
  for (MarkedRun run : recording.runs) {
    run.start_s -= origin_s, run.end_s -= origin_s;
    for (PhaseMark& phase : run.phases) phase.start_s -= origin_s;
    if (!usable.runs.empty()) run.start_s = std::max(run.start_s, usable.runs.back().end_s);
    if (run.end_s > run.start_s + kShortestStepS && run.end_s > 0 && run.start_s < last_s && run.start_s > -kSlackS &&
        run.end_s < last_s + kSlackS)
      usable.runs.push_back(std::move(run));
  }
  if (usable.runs.empty())
    throw bad_input(
        "the samples cover none of the runs: they last {:.3f} s, and the first run is from {:.3f} to {:.3f} s after "
        "their start; check that both are on one clock",
        last_s, recording.runs.front().start_s - origin_s, recording.runs.front().end_s - origin_s);
  return usable;
}

}  // namespace wattune
