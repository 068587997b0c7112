#pragma once

#include <map>
#include <set>

#include "base/measurement.hpp"
#include "device/gpu.hpp"

namespace wattune {

// Sums up what a GPU was doing over a span, in constant memory.
class Activity {
 public:
  // `power_rose` stands in for the utilisation on GPUs that do not report one.
  void add(const GpuState& state, bool power_rose);
  void fill(GpuReading& reading) const;

 private:
  struct Tally {
    std::size_t samples = 0;
    std::map<unsigned, std::size_t> core_mhz;
    std::map<unsigned, std::size_t> mem_mhz;
    std::set<std::string> throttle_reasons;
  };

  struct Mean {
    double sum = 0, count = 0;
  };

  std::map<std::string, Mean> utilizations_;
  Tally busy_;
  Tally idle_;
  std::optional<double> peak_temperature_c_;
};

}  // namespace wattune
