// What works on this machine, what does not, and the remedy. Nothing here changes a GPU.
#pragma once

#include "device/vendor.hpp"
#include "doctor/load_test.hpp"

namespace wattune {

struct Finding {
  enum class Grade { good, unknown, problem };

  Grade grade = Grade::good;
  std::string topic, text;
  std::string remedy;
};

struct GpuCheckup {
  Gpu gpu;
  bool can_measure = false;
  std::optional<bool> can_tune;  // only a write could prove that it can
  std::vector<Finding> findings;
  std::optional<LoadTest> load;
};

struct Checkup {
  std::vector<Finding> machine;
  std::vector<GpuCheckup> gpus;
};

// With `with_load`, each GPU that nobody else is using is also tested under a load, all at once.
Checkup check_up(const Selection& selection, bool with_load);

}  // namespace wattune
