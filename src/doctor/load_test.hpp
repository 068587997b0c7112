// Measures, under a load of our own, what Wattune otherwise has to assume about a GPU's sensors.
#pragma once

#include <functional>
#include <map>

#include "base/clock.hpp"
#include "device/device.hpp"

namespace wattune {

struct LoadTest {
  // The counter's energy over the integrated power's, while the counter is read this often.
  struct Agreement {
    double reads_per_s = 0;
    std::optional<double> ratio;
  };

  GpuState at_rest, under_load;
  std::optional<double> rest_w, load_w;
  std::optional<double> power_period_s, counter_period_s;
  std::optional<double> utilization_lag_s;  // from the start of the load until the utilisation shows half of it
  std::vector<Agreement> agreements;
  std::map<std::string, double> call_s;  // the median time of each kind of call
};

// `set_load` turns a steady load on or off. It takes about 20 s of the clock's time, and changes no knob.
LoadTest test_with_load(const Gpu& gpu, const std::function<void(bool)>& set_load, Clock& clock);

// The same in real time, with the vendor's own load. Throws where that does not start.
LoadTest test_with_load(const Gpu& gpu);

}  // namespace wattune
