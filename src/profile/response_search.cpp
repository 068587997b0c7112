#include "profile/response_search.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

constexpr double kUsualDelayS = 0.004, kEarliestDelayS = -0.01, kLatestDelayS = 0.04;
constexpr double kShortestBlurS = 0.002, kLongestBlurS = 3;

// Keeps the best response tried so far.
class ResponseTrials {
 public:
  ResponseTrials(const ResponseCost& cost, SensorResponse first) : cost_(cost), best_{first, HUGE_VAL} {
    improves(first);
  }

  bool improves(SensorResponse response) {
    if (response.delay_s < kEarliestDelayS || response.delay_s > kLatestDelayS) return false;
    const double cost = cost_(response) + std::pow(response.delay_s / kUsualDelayS, 2);
    if (!(cost < best_.cost)) return false;
    best_ = {response, cost};
    return true;
  }

  bool improves_by(double stretch, double later_s) {
    const auto [window_s, lag_s, delay_s] = best_.response;
    const double blur_s = (window_s + lag_s) * stretch;
    if (stretch != 1 && (blur_s < kShortestBlurS || blur_s > kLongestBlurS)) return false;
    return improves({window_s * stretch, lag_s * stretch, delay_s + later_s});
  }

  const ScoredResponse& best() const { return best_; }

 private:
  const ResponseCost& cost_;
  ScoredResponse best_;
};

ScoredResponse fit_blur(const ResponseCost& cost, double SensorResponse::*blur_s) {
  SensorResponse response;
  response.*blur_s = kShortestBlurS;
  ResponseTrials trials(cost, response);
  while ((response.*blur_s *= 1.5) < kLongestBlurS) trials.improves(response);

  for (double step = 0.2; step > 0.002; step /= 2)
    for (int moves = 0, moved = true; moved && moves < 8; ++moves) {
      moved = false;
      for (const double change : {step, -step}) {
        // Blur and delay both age a reading, so the valley runs where one makes up for the other.
        const double age_s = trials.best().response.window_s / 2 + trials.best().response.lag_s;
        moved |= trials.improves_by(1 + change, -change * age_s) || trials.improves_by(1 + change, 0) ||
                 trials.improves_by(1, change * 5 * kUsualDelayS);
      }
    }
  return trials.best();
}

}  // namespace

ScoredResponse fit_delay(const ResponseCost& cost, SensorResponse response) {
  ResponseTrials trials(cost, response);
  for (double step_s = kUsualDelayS; step_s > 2e-4; step_s /= 2)
    while (trials.improves_by(1, step_s) || trials.improves_by(1, -step_s)) continue;
  return trials.best();
}

ScoredResponse fit_response(const ResponseCost& cost) {
  const ScoredResponse window = fit_blur(cost, &SensorResponse::window_s), lag = fit_blur(cost, &SensorResponse::lag_s);
  return lag.cost < window.cost ? lag : window;
}

}  // namespace wattune
