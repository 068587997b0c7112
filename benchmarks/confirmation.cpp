// What confirming a pick buys, on the simulated GPU. The baseline is the same search, trusting each setting's one run.
#include <fmt/core.h>

#include <algorithm>

#include "drive/simulated_runner.hpp"
#include "tune/search/confirmed_search.hpp"

namespace {

using namespace wattune;

constexpr int kTunings = 1000;
const Goal kGoal{.max_slowdown = 0.05};

struct Tuning {
  Setting pick;
  int runs = 0;
};

KnobProblem problem(int seed) {
  return {SimulatedRunner::settings(), SimulatedRunner::default_setting(), kGoal, 6, static_cast<std::uint64_t>(seed)};
}

Tuning confirmed(SimulatedRunner& gpu, int seed) {
  ConfirmedSearch search(problem(seed));
  int runs = 0;
  for (; const auto setting = search.ask(); ++runs) search.tell(gpu.run({*setting}));
  return {search.verdict().best, runs};
}

Tuning unconfirmed(SimulatedRunner& gpu, int seed) {
  gpu.run({SimulatedRunner::default_setting()});  // the baseline too is spared the cold run
  KnobSearch search(problem(seed));
  std::vector<Measurement> runs;
  while (const auto setting = search.ask()) search.tell(runs.emplace_back(gpu.run({*setting})));
  const Measurement* best = &runs.front();
  for (const Measurement& run : runs) {
    if (kGoal.allows(*run.time_s / *runs.front().time_s - 1) && *run.energy_j < *best->energy_j) best = &run;
  }
  return {best->setting, static_cast<int>(runs.size()) + 1};
}

void report(const char* method, Tuning (*tune)(SimulatedRunner&, int), const std::vector<SimulatedJob>& jobs) {
  double picks = 0, over = 0, saved = 0, possible = 0, runs = 0;
  int most_runs = 0;
  for (int seed = 0; seed < kTunings; ++seed) {
    SimulatedRunner gpu(jobs[seed % jobs.size()], seed);
    const Measurement base = gpu.truth(SimulatedRunner::default_setting());
    const auto slowdown = [&](const Setting& setting) { return *gpu.truth(setting).time_s / *base.time_s - 1; };
    const auto saving = [&](const Setting& setting) { return 1 - *gpu.truth(setting).energy_j / *base.energy_j; };
    double oracle = 0;
    for (const Setting& setting : SimulatedRunner::settings()) {
      if (kGoal.allows(slowdown(setting))) oracle = std::max(oracle, saving(setting));
    }
    const Tuning tuning = tune(gpu, seed);
    picks += tuning.pick != base.setting;
    over += !kGoal.allows(slowdown(tuning.pick) - 0.01);
    saved += std::min(oracle, saving(tuning.pick));  // breaking the limit earns nothing extra
    possible += oracle;
    runs += tuning.runs;
    most_runs = std::max(most_runs, tuning.runs);
  }
  fmt::print(
      "  {:<12} picks {:5.1f}%   over the limit by a point {:4.1f}% of picks   of the possible saving {:3.0f}%"
      "   runs {:.1f} (most {})\n",
      method, 100 * picks / kTunings, 100 * over / std::max(1.0, picks), 100 * saved / possible, runs / kTunings,
      most_runs);
}

void compare(const char* title, double noise, double drift) {
  std::vector<SimulatedJob> jobs;
  for (const char* name : {"stencil", "gemm", "training"}) {
    SimulatedJob& job = jobs.emplace_back(simulated_job(name));
    job.noise = noise;
    job.drift = drift;
  }
  fmt::print("{}\n", title);
  report("confirmed", confirmed, jobs);
  report("baseline", unconfirmed, jobs);
}

}  // namespace

int main() {
  fmt::print("{} simulated tunings each, at a 5% limit. Baseline: the best single run of the same search.\n", kTunings);
  compare("0.2% noise", 0.002, 0);
  compare("2% noise", 0.02, 0);
  compare("0.2% noise, each run 0.5% faster than the last", 0.002, -0.005);
}
