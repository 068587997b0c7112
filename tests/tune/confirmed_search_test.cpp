#include "tune/search/confirmed_search.hpp"

#include <gtest/gtest.h>

#include <functional>

#include "drive/simulated_runner.hpp"

namespace wattune {
namespace {

const Setting kDefault = SimulatedRunner::default_setting();

// A live tuning of a simulated job, whose runs a test can tamper with.
struct Tuning {
  explicit Tuning(SimulatedJob job, std::uint64_t seed = 1)
      : gpu(std::move(job), seed), search({SimulatedRunner::settings(), kDefault, Goal{}, 6, seed}) {}

  Verdict run() {
    while (const auto setting = search.ask()) {
      Measurement measurement = gpu.run({*setting});
      tamper(measurement);
      log.emplace_back(search.phase(), measurement);
      search.tell(measurement);
    }
    return search.verdict();
  }

  std::string failure() {
    try {
      run();
    } catch (const Error& error) {
      EXPECT_EQ(error.fault(), Fault::work_failed);
      return error.what();
    }
    return "";
  }

  double slowdown(const Setting& setting) const { return *gpu.truth(setting).time_s / *gpu.truth(kDefault).time_s - 1; }
  double saving(const Setting& setting) const {
    return 1 - *gpu.truth(setting).energy_j / *gpu.truth(kDefault).energy_j;
  }

  double possible_saving() const {
    double best = 0;
    for (const Setting& setting : SimulatedRunner::settings()) {
      if (slowdown(setting) <= 0.05) best = std::max(best, saving(setting));
    }
    return best;
  }

  SimulatedRunner gpu;
  ConfirmedSearch search;
  std::function<void(Measurement&)> tamper = [](Measurement&) {};
  std::vector<std::pair<Phase, Measurement>> log;
};

void scale(Measurement& run, double factor) {
  for (auto* figure : {&run.time_s, &run.wall_s, &run.energy_j}) **figure *= factor;
}

bool mentions(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

TEST(ConfirmedSearch, ASteadyJobTakesFewRunsAndIsReportedTruly) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Tuning tuning(simulated_job(seed % 2 ? "stencil" : "gemm"), seed);
    const Verdict verdict = tuning.run();
    EXPECT_LE(tuning.log.size(), 18);
    EXPECT_TRUE(tuning.search.finished());
    EXPECT_EQ(tuning.log.back().second.setting, kDefault);
    EXPECT_GE(tuning.saving(verdict.best), 0.75 * tuning.possible_saving());
    EXPECT_LE(verdict.slowdown.value, 0.05);
    EXPECT_NEAR(verdict.slowdown.value, tuning.slowdown(verdict.best), 0.007);
    EXPECT_NEAR(verdict.energy_saving.value, tuning.saving(verdict.best), 0.01);
    EXPECT_GE(verdict.energy_saving.error, 0.002);
  }
}

TEST(ConfirmedSearch, NoiseRarelyHidesASlowdown) {
  int over = 0;
  double saved = 0, possible = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SimulatedJob job = simulated_job("training");
    job.noise = 0.02;
    Tuning tuning(job, seed);
    const Setting best = tuning.run().best;
    over += tuning.slowdown(best) > 0.06;
    saved += tuning.saving(best);
    possible += tuning.possible_saving();
  }
  EXPECT_LE(over, 3);
  EXPECT_GT(saved, 0.65 * possible);
}

TEST(ConfirmedSearch, NeitherNoiseNorDriftFakesASaving) {
  int picks = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Tuning tuning({.host_s = 2, .noise = seed % 2 ? 0.02 : 0.001, .drift = seed % 4 < 2 ? -0.005 : 0}, seed);
    // Without kernels, only the leakage follows the clock; take that away too.
    tuning.tamper = [&](Measurement& run) { *run.energy_j /= 1 - tuning.saving(run.setting); };
    picks += tuning.run().best != kDefault;
    EXPECT_EQ(tuning.log.back().second.setting, kDefault);
  }
  EXPECT_LE(picks, 2);
}

TEST(ConfirmedSearch, ASavingWithinTheMetersErrorIsNoSaving) {
  Tuning tuning(simulated_job("gemm"));
  tuning.tamper = [](Measurement& run) { run.energy_error_j = *run.energy_j * 0.2; };
  EXPECT_EQ(tuning.run().best, kDefault);
}

TEST(ConfirmedSearch, FallsBackWhenTheCandidateProvesSlowOrCrashes) {
  for (const bool crash : {false, true}) {
    Tuning tuning(simulated_job("stencil"));
    std::optional<Setting> first;
    tuning.tamper = [&](Measurement& run) {
      if (!first && tuning.search.phase() == Phase::confirm && run.setting != kDefault) first = run.setting;
      if (run.setting != first) return;
      scale(run, 1.1);
      if (crash) run.status = Status::crashed;
    };
    const Setting best = tuning.run().best;
    EXPECT_NE(best, first);
    EXPECT_NE(best, kDefault);
  }
}

TEST(ConfirmedSearch, OneHiccupAtAnyDefaultRunIsOnlyAnOutlier) {
  for (int hiccup = 1; hiccup <= 5; ++hiccup) {
    Tuning tuning(simulated_job("stencil"));
    tuning.tamper = [hiccup, seen = 0](Measurement& run) mutable {
      if (run.setting == kDefault && seen++ == hiccup) scale(run, 2);
    };
    const Verdict verdict = tuning.run();
    EXPECT_NE(verdict.best, kDefault);
    EXPECT_NEAR(verdict.energy_saving.value, tuning.saving(verdict.best), 0.01);
  }
}

TEST(ConfirmedSearch, StopsWheneverTheJobStartsToDoLessWork) {
  for (std::size_t full_runs = 1; full_runs < 13; ++full_runs) {
    Tuning tuning(simulated_job("stencil"));
    tuning.tamper = [&](Measurement& run) { scale(run, tuning.log.size() < full_runs ? 1 : 0.3); };
    EXPECT_TRUE(mentions(tuning.failure(), "--prepare")) << full_runs;
  }
}

TEST(ConfirmedSearch, AFailureElsewhereIsCheckedAgainstTheDefault) {
  for (const bool job_is_broken : {false, true}) {
    Tuning tuning(simulated_job("stencil"));
    tuning.tamper = [&](Measurement& run) {
      if (tuning.log.size() == 4 || (job_is_broken && tuning.log.size() > 4)) {
        run.status = Status::failed;
        run.detail = "exit status 7";
      }
    };
    EXPECT_EQ(mentions(tuning.failure(), "exit status 7"), job_is_broken);
    EXPECT_EQ(tuning.log.at(5).second.setting, kDefault);
    EXPECT_EQ(tuning.search.verdict().best == kDefault, job_is_broken);
  }
}

TEST(ConfirmedSearch, RecallRebuildsEveryState) {
  Tuning whole(simulated_job("training")), resumed(simulated_job("training"));
  const Verdict verdict = whole.run();
  for (const auto& [phase, run] : whole.log) {
    ASSERT_EQ(resumed.search.ask(), run.setting);
    resumed.search.recall(phase, run);
    resumed.search.recall(phase, {.setting = run.setting, .status = Status::interrupted});
  }
  EXPECT_TRUE(resumed.search.finished());
  EXPECT_EQ(resumed.search.verdict().energy_saving.value, verdict.energy_saving.value);
}

TEST(ConfirmedSearch, ConfirmsWithinALimitAndGoesOnWhenResumed) {
  for (std::size_t limit = 1; limit < ConfirmedSearch::expected_runs(6); ++limit) {
    SCOPED_TRACE(limit);
    Tuning first(simulated_job("stencil")), second(simulated_job("stencil"));
    first.search.limit_runs(limit);
    const Verdict early = first.run();
    EXPECT_LE(first.log.size(), limit);
    EXPECT_EQ(first.log.back().second.setting, kDefault);
    EXPECT_TRUE(limit < 10 || early.best != kDefault);
    EXPECT_FALSE(first.search.finished());

    for (const auto& [phase, run] : first.log) second.search.recall(phase, run);
    second.search.recall(Phase::warm_up, second.gpu.run({kDefault}));
    EXPECT_GE(second.saving(second.run().best), 0.85 * second.possible_saving());
    EXPECT_TRUE(second.search.finished());
    EXPECT_GE(second.log.size(), Alternation::kBlockRuns);
  }
}

}  // namespace
}  // namespace wattune
