#include "live/server/server_reading.hpp"

#include <algorithm>

namespace wattune {
namespace {

// A page is not written in one instant, so a bucket may be a little ahead of the count.
void subtract(std::map<double, double>& buckets, const std::map<double, double>& earlier, double count) {
  if (earlier.empty()) return;
  std::erase_if(buckets, [&](const auto& entry) { return !earlier.contains(entry.first); });
  for (auto& [edge, within] : buckets) within = std::clamp(within - earlier.at(edge), 0.0, count);
}

}  // namespace

bool EngineReading::is_restart_after(const EngineReading& earlier) const {
  const auto has_gone_back = [&](const auto& entry) {
    const auto now = latencies.find(entry.first);
    return now == latencies.end() ? entry.second.count > 0
                                  : now->second.count < entry.second.count || now->second.sum_s < entry.second.sum_s;
  };
  return prompt_tokens < earlier.prompt_tokens || output_tokens < earlier.output_tokens || steps < earlier.steps ||
         std::ranges::any_of(earlier.latencies, has_gone_back);
}

EngineReading EngineReading::since(const EngineReading& earlier) const {
  EngineReading change = *this;
  change.prompt_tokens -= earlier.prompt_tokens;
  change.output_tokens -= earlier.output_tokens;
  change.steps -= earlier.steps;
  subtract(change.steps_up_to_tokens, earlier.steps_up_to_tokens, change.steps);
  for (auto& [kind, now] : change.latencies) {
    if (!earlier.latencies.contains(kind)) continue;
    const Latencies& before = earlier.latencies.at(kind);
    now.count -= before.count;
    now.sum_s -= before.sum_s;
    subtract(now.count_up_to_s, before.count_up_to_s, now.count);
  }
  return change;
}

bool EngineReading::has_worked() const {
  return prompt_tokens + output_tokens + steps > 0 ||
         std::ranges::any_of(latencies, [](const auto& entry) { return entry.second.count > 0; });
}

}  // namespace wattune
