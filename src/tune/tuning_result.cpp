#include "tune/tuning_result.hpp"

#include <set>

namespace wattune {

std::vector<Setting> TuningResult::tried() const {
  std::vector<Setting> settings;
  std::set<Setting> seen;
  for (const Measurement& run : runs) {
    if (seen.insert(run.setting).second) settings.push_back(run.setting);
  }
  return settings;
}

}  // namespace wattune
