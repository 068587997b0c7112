#include "tune/search/candidate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace wattune {

std::optional<Setting> next_candidate(const std::vector<Prospect>& prospects, const Rejections& rejected) {
  double too_slow = std::numeric_limits<double>::infinity();
  for (const Prospect& prospect : prospects) {
    const auto found = rejected.find(prospect.setting);
    if (found != rejected.end() && found->second == Alternation::Decision::too_slow) {
      too_slow = std::min(too_slow, prospect.slowdown);
    }
  }
  // The first candidate has a fallback, so most of its risk of breaking the limit is forgiven.
  const double boldness = rejected.empty() ? 0.75 : 0;
  std::optional<Setting> best;
  double best_score = 0;
  for (const Prospect& prospect : prospects) {
    if (prospect.gain < kLeastGain || prospect.slowdown >= too_slow || rejected.contains(prospect.setting)) continue;
    const double score = prospect.gain / std::pow(prospect.chance_allowed, boldness);
    if (score > best_score) best = prospect.setting, best_score = score;
  }
  return best;
}

}  // namespace wattune
