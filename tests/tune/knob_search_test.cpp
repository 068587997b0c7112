#include "tune/search/knob_search.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <functional>
#include <set>

#include "rerun/simulated_runner.hpp"

namespace wattune {
namespace {

using Job = std::function<Measurement(const Setting&)>;

Job exact(const char* name) {
  return [gpu = SimulatedRunner(simulated_job(name), 0)](const Setting& setting) { return gpu.truth(setting); };
}

KnobProblem clocks(Goal goal = {}) { return {SimulatedRunner::settings(), SimulatedRunner::default_setting(), goal}; }

std::vector<Measurement> run_search(const KnobProblem& problem, const Job& job) {
  KnobSearch search(problem);
  std::vector<Measurement> runs;
  while (const auto setting = search.ask()) search.tell(runs.emplace_back(job(*setting)));
  return runs;
}

// The share of the best possible fall in cost that the best tried setting reaches.
double share_of_oracle(const KnobProblem& problem, const Job& job) {
  const Measurement base = job(problem.default_setting);
  const auto gain = [&](const Measurement& run) {
    const bool counts = run.ok() && problem.goal.allows(*run.time_s / *base.time_s - 1);
    return counts ? 1 - problem.goal.cost(run) / problem.goal.cost(base) : 0;
  };
  double found = 0, possible = 0;
  for (const Measurement& run : run_search(problem, job)) found = std::max(found, gain(run));
  for (const Setting& setting : problem.candidates) possible = std::max(possible, gain(job(setting)));
  return found / possible;
}

TEST(KnobSearch, NearsTheOracleForEveryGoal) {
  for (const char* name : {"stencil", "gemm", "training"}) {
    for (const Goal& goal : {Goal{}, Goal{.max_slowdown = std::nullopt}, Goal{Objective::edp, std::nullopt},
                             Goal{.max_slowdown = 0.3, .host_power_w = 200}}) {
      EXPECT_GT(share_of_oracle(clocks(goal), exact(name)), 0.93) << name;
    }
  }
  EXPECT_GT(share_of_oracle(clocks({Objective::ed2p, std::nullopt}), exact("stencil")), 0.93);
}

TEST(KnobSearch, FindsWhereAPowerLimitStartsToBind) {
  const Job clocked = exact("training");
  const Job capped = [&](const Setting& setting) {
    Measurement run;
    for (const Setting& clock : SimulatedRunner::settings()) {
      run = clocked(clock);
      if (run.power_w <= number_in(setting, kPowerLimitW)) break;
    }
    run.setting = setting;
    return run;
  };
  KnobProblem problem{.default_setting = {{kPowerLimitW, 700.0}}};
  for (double watts = 150; watts <= 700; watts += 10) problem.candidates.push_back({{kPowerLimitW, watts}});
  EXPECT_GT(share_of_oracle(problem, capped), 0.9);
}

TEST(KnobSearch, FindsASpeedUpAboveTheDefaultWithoutAnEnergySensor) {
  KnobProblem problem = clocks({Objective::time});
  problem.default_setting = {{kCoreMhz, 1200.0}};
  const auto unmetered = [job = exact("gemm")](const Setting& setting) {
    Measurement run = job(setting);
    run.energy_j.reset();
    return run;
  };
  EXPECT_GT(share_of_oracle(problem, unmetered), 0.95);
}

TEST(KnobSearch, MovesAwayFromSettingsThatFailOrAreCutShort) {
  for (const Status status : {Status::crashed, Status::cut_short}) {
    const auto fragile = [status, job = exact("training")](const Setting& setting) {
      Measurement run = job(setting);
      if (number_in(setting, kCoreMhz) < 1250) run.status = status, run.time_s.reset();
      return run;
    };
    EXPECT_GT(share_of_oracle(clocks(), fragile), 0.9) << kStatusNames.of(status);
  }
}

TEST(KnobSearch, StopsWhenTheDefaultFails) {
  const auto broken = [](const Setting& setting) { return Measurement{.setting = setting, .status = Status::failed}; };
  EXPECT_EQ(run_search(clocks(), broken).size(), 1);
}

TEST(KnobSearch, RepeatsAndStrangersDoNotUseTheBudget) {
  const Job job = exact("gemm");
  KnobSearch search(clocks());
  search.tell(job({{kCoreMhz, 1001.0}}));
  int asked = 0;
  for (; const auto setting = search.ask(); ++asked) {
    search.tell(job(*setting));
    search.tell(job(*setting));
  }
  EXPECT_EQ(asked, 6);
}

TEST(KnobSearch, RefusesAKnobAtZero) {
  EXPECT_THROW(KnobSearch({{{{kCoreMhz, 0.0}}}, SimulatedRunner::default_setting()}), Error);
}

TEST(KnobSearch, KeepsItsContractOnAnyGridAndAnyAnswers) {
  rc::detail::TestParams seeded;
  seeded.seed = 1;
  seeded.maxSuccess = 30;
  const auto property = [](std::uint64_t seed) {
    std::map<Setting, Measurement> rows;
    KnobProblem problem{.budget = *rc::gen::inRange<std::size_t>(1, 9), .seed = seed};
    for (int left = *rc::gen::inRange(1, 20); left > 0; --left) {
      Setting setting;
      for (const char* knob : kKnobs) setting[knob] = *rc::gen::element(100.0, 400.0, 1000.0);
      rows[setting] = {.setting = setting, .time_s = *rc::gen::element(1e-3, 1.0, 50.0), .energy_j = 100.0 * left};
      problem.candidates.push_back(setting);
    }
    problem.default_setting = problem.candidates.back();
    const Job job = [&](const Setting& setting) { return rows.at(setting); };
    const std::vector<Measurement> runs = run_search(problem, job);
    std::set<Setting> distinct;
    for (const Measurement& run : runs) distinct.insert(run.setting);
    RC_ASSERT(runs.size() == std::min(problem.budget, rows.size()) && distinct.size() == runs.size());
    const bool default_first = runs.front().setting == problem.default_setting;
    RC_ASSERT(default_first);
    const bool repeatable = run_search(problem, job) == runs;
    RC_ASSERT(repeatable);
  };
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, seeded);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << result;
}

}  // namespace
}  // namespace wattune
