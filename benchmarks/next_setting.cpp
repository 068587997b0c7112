// How long the search takes to choose a setting. Each choice includes the set-up that came before it.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/statistics.hpp"
#include "rerun/simulated_runner.hpp"
#include "tune/search/knob_search.hpp"
#include "tune/search/other_workloads.hpp"

namespace {

using namespace wattune;
using Clock = std::chrono::steady_clock;

constexpr double kAllowedMs = 50;

// The power limits all lie above what the job draws, which the search has to find out.
std::vector<Setting> grid(int clocks, int limits) {
  std::vector<Setting> settings;
  for (int clock = 0; clock < clocks; ++clock) {
    for (int limit = 0; limit < limits; ++limit) {
      Setting& setting = settings.emplace_back(Setting{{kCoreMhz, 1500 - 900.0 * clock / clocks}});
      if (limits > 1) setting[kPowerLimitW] = 500 - 10.0 * limit;
    }
  }
  return settings;
}

std::vector<Recording> whole_sweeps(const std::vector<Setting>& settings, std::size_t count) {
  const SimulatedRunner gpu(simulated_job("stencil"), 0);
  Recording sweep;
  for (const Setting& setting : settings) sweep.rows.emplace(setting, gpu.truth(setting));
  return {count, sweep};
}

std::vector<double> milliseconds_per_choice(const std::vector<Setting>& settings, std::size_t other_workloads) {
  std::vector<double> times;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const SimulatedRunner gpu(simulated_job("training"), seed);
    std::vector<Recording> prior = whole_sweeps(settings, other_workloads);
    auto start = Clock::now();
    KnobSearch search({settings, settings.front(), Goal{}, 6, seed, std::move(prior)});
    while (const auto setting = search.ask()) {
      if (*setting != settings.front()) {
        times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
        start = Clock::now();
      }
      search.tell(gpu.truth(*setting));
    }
  }
  return times;
}

}  // namespace

int main() {
  fmt::print("Choosing the next setting of a simulated job. Baseline: {} ms allowed for 200 settings.\n", kAllowedMs);
  for (const auto& [clocks, limits] : {std::pair{200, 1}, {40, 5}, {200, 15}}) {
    for (const std::size_t others : {std::size_t{0}, kMostPriorWorkloads}) {
      const std::vector<double> times = milliseconds_per_choice(grid(clocks, limits), others);
      fmt::print("  {:4} settings ({} clocks x {} limits), {:2} other workloads: median {:.1f} ms, slowest {:.1f} ms\n",
                 clocks * limits, clocks, limits, others, median(times), std::ranges::max(times));
    }
  }
}
