#include "tune/tuning_result.hpp"

#include <set>

namespace wattune {

void TuningResult::take(const Verdict& verdict) {
  best = verdict.best;
  rejected = verdict.rejected;
  inconclusive = verdict.inconclusive;
  if (!verdict.effect) return;
  const Effect& effect = *verdict.effect;
  slowdown = effect.slowdown.value;
  if (effect.energy_saving) energy_saving = effect.energy_saving->value;
  break_even_host_w = effect.break_even_host_w;
  confirming_pairs = effect.windows;
  if (effect.windows == 0) return;
  slowdown_interval = effect.slowdown;
  slowdown_error = effect.slowdown.error();
  saving_interval = effect.energy_saving;
  if (effect.energy_saving) energy_saving_error = effect.energy_saving->error();
  whole_run_saving = effect.whole_run_saving;
}

std::vector<Setting> TuningResult::tried() const {
  std::vector<Setting> settings;
  std::set<Setting> seen;
  for (const Measurement& run : runs) {
    if (seen.insert(run.setting).second) settings.push_back(run.setting);
  }
  return settings;
}

}  // namespace wattune
