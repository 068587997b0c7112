#pragma once

#include <string>
#include <vector>

namespace wattune {

// One reading of the sensor. Polling is quicker than the sensor, so most readings repeat the one before.
struct PowerSample {
  double t_s = 0, power_w = 0;
};

// A phase lasts until the next one starts, or the run ends.
struct PhaseMark {
  std::string name;
  double start_s = 0;
};

struct MarkedRun {
  double start_s = 0, end_s = 0;
  std::vector<PhaseMark> phases;
};

// The samples and the runs are both in time order and on one clock. Runs do not overlap.
struct PowerRecording {
  std::vector<PowerSample> samples;
  std::vector<MarkedRun> runs;
};

}  // namespace wattune
