#include "tune/controller.hpp"

#include <gtest/gtest.h>

#include <functional>

#include "campaign.hpp"
#include "rerun/simulated_runner.hpp"

namespace wattune {
namespace {

const Setting kDefault = SimulatedRunner::default_setting();

// A tuning of a simulated job, whose runs a test can tamper with.
struct Tuning {
  explicit Tuning(SimulatedJob job, std::uint64_t seed = 1)
      : gpu(std::move(job), seed),
        controller(knob_tuning(TuningProblem::Kind::runs, SimulatedRunner::settings(), kDefault, {.seed = seed}, {})) {}

  Verdict run() {
    while (const auto plan = controller.next()) {
      TakenRun window{phase = plan->phase, gpu.run({plan->settings.front()})};
      tamper(window.run);
      window.was_suspended = window.run.counters.contains(kSuspended);
      log.emplace_back(phase, window.run);
      controller.observe(window);
    }
    return controller.verdict();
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
  Controller controller;
  Phase phase = Phase::warm_up;
  std::function<void(Measurement&)> tamper = [](Measurement&) {};
  std::vector<std::pair<Phase, Measurement>> log;
};

void scale(Measurement& run, double factor) {
  for (auto* figure : {&run.time_s, &run.wall_s, &run.energy_j}) **figure *= factor;
}

bool mentions(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

TEST(Controller, ASteadyJobTakesFewRunsAndIsReportedTruly) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Tuning tuning(simulated_job(seed % 2 ? "stencil" : "gemm"), seed);
    const Verdict verdict = tuning.run();
    EXPECT_LE(tuning.log.size(), 18);
    EXPECT_TRUE(tuning.controller.finished());
    EXPECT_EQ(tuning.log.back().second.setting, kDefault);
    EXPECT_GE(tuning.saving(verdict.best), 0.75 * tuning.possible_saving());
    EXPECT_LE(verdict.effect->slowdown.value, 0.05);
    EXPECT_NEAR(verdict.effect->slowdown.value, tuning.slowdown(verdict.best), 0.007);
    EXPECT_NEAR(verdict.effect->energy_saving->value, tuning.saving(verdict.best), 0.01);
    EXPECT_GE(verdict.effect->energy_saving->error(), 0.002);
  }
}

TEST(Controller, NeitherNoiseNorDriftFakesASaving) {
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

TEST(Controller, ASavingWithinTheMetersErrorIsNoSaving) {
  Tuning tuning(simulated_job("gemm"));
  tuning.tamper = [](Measurement& run) { run.energy_error_j = *run.energy_j * 0.2; };
  EXPECT_EQ(tuning.run().best, kDefault);
}

TEST(Controller, FallsBackWhenTheCandidateProvesSlowOrCrashes) {
  for (const bool crash : {false, true}) {
    Tuning tuning(simulated_job("stencil"));
    std::optional<Setting> first;
    tuning.tamper = [&](Measurement& run) {
      if (!first && tuning.phase == Phase::confirm && run.setting != kDefault) first = run.setting;
      if (run.setting != first) return;
      scale(run, 1.1);
      if (crash) run.status = Status::crashed;
    };
    const Setting best = tuning.run().best;
    EXPECT_NE(best, first);
    EXPECT_NE(best, kDefault);
  }
}

TEST(Controller, OneHiccupAtAnyDefaultRunIsOnlyAnOutlier) {
  for (int hiccup = 1; hiccup <= 5; ++hiccup) {
    Tuning tuning(simulated_job("stencil"));
    tuning.tamper = [hiccup, seen = 0](Measurement& run) mutable {
      if (run.setting == kDefault && seen++ == hiccup) scale(run, 2);
    };
    const Verdict verdict = tuning.run();
    EXPECT_NE(verdict.best, kDefault);
    EXPECT_NEAR(verdict.effect->energy_saving->value, tuning.saving(verdict.best), 0.01);
  }
}

TEST(Controller, OneStallInAnyRunCostsLittleOfTheSaving) {
  for (const char* job : {"stencil", "training"}) {
    Tuning unstalled(simulated_job(job));
    const double usual_saving = unstalled.saving(unstalled.run().best);
    for (int stalled = 0; stalled < 16; ++stalled) {
      Tuning tuning(simulated_job(job));
      tuning.tamper = [stalled, seen = 0](Measurement& run) mutable {
        const double stretch = seen++ == stalled ? 1.4 : 1;
        run.energy_j = run.energy_j.value() * (1 + 0.2 * (stretch - 1));
        run.time_s = run.wall_s = run.time_s.value() * stretch;
        run.gpus.resize(1);
        run.gpus.front().busy_fraction = 1 / stretch;
      };
      const Setting best = tuning.run().best;
      EXPECT_GE(tuning.saving(best), 0.85 * usual_saving) << job << " " << stalled;
      EXPECT_LE(tuning.slowdown(best), 0.05) << job << " " << stalled;
    }
  }
}

TEST(Controller, StopsWheneverTheJobStartsToDoLessWork) {
  for (std::size_t full_runs = 1; full_runs < 10; ++full_runs) {
    Tuning tuning(simulated_job("stencil"));
    tuning.tamper = [&](Measurement& run) { scale(run, tuning.log.size() < full_runs ? 1 : 0.2); };
    EXPECT_TRUE(mentions(tuning.failure(), "--prepare")) << full_runs;
  }
}

TEST(Controller, AFailureElsewhereIsCheckedAgainstTheDefault) {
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
    EXPECT_EQ(tuning.controller.verdict().best == kDefault, job_is_broken);
  }
}

TEST(Controller, RecallRebuildsEveryState) {
  Tuning whole(simulated_job("training")), resumed(simulated_job("training"));
  const Verdict verdict = whole.run();
  for (const auto& [phase, run] : whole.log) {
    resumed.controller.recall({phase, run});
    resumed.controller.recall({phase, {.setting = run.setting, .status = Status::interrupted}});
  }
  EXPECT_FALSE(resumed.controller.next());
  EXPECT_EQ(resumed.controller.verdict().effect->energy_saving->value, verdict.effect->energy_saving->value);
}

TEST(Controller, ConfirmsWithinALimitAndGoesOnWhenResumed) {
  for (std::size_t limit = 1; limit < 11; ++limit) {
    SCOPED_TRACE(limit);
    Tuning first(simulated_job("stencil")), second(simulated_job("stencil"));
    first.controller.limit_runs(limit);
    const Verdict early = first.run();
    EXPECT_LE(first.log.size(), limit);
    EXPECT_EQ(first.log.back().second.setting, kDefault);
    EXPECT_TRUE(limit < 10 || early.best != kDefault);
    EXPECT_FALSE(first.controller.finished());

    for (const auto& [phase, run] : first.log) second.controller.recall({phase, run});
    second.gpu.run({kDefault});
    second.controller.interrupt();
    EXPECT_GE(second.saving(second.run().best), 0.85 * second.possible_saving());
    EXPECT_TRUE(second.controller.finished());
  }
}

TEST(Controller, ARejectionSaysWhyAndASuspendedRunIsRepeated) {
  Tuning tuning(simulated_job("stencil"));
  std::optional<Setting> first;
  tuning.tamper = [&](Measurement& run) {
    if (tuning.log.size() == 2) run.counters[kSuspended] = 1, scale(run, 1.05);
    if (!first && tuning.phase == Phase::confirm && run.setting != kDefault) first = run.setting;
    if (run.setting == first) scale(run, 1.07);
  };
  const Verdict verdict = tuning.run();
  ASSERT_EQ(verdict.rejected.size(), 1);
  EXPECT_TRUE(mentions(verdict.rejected[0].reason, "over the limit"));
  EXPECT_EQ(tuning.log.at(4).first, Phase::baseline);
  EXPECT_GT(tuning.saving(verdict.best), 0.5 * tuning.possible_saving());
}

TEST(Controller, AJobOfFixedLengthGetsNoPromise) {
  Tuning tuning(simulated_job("gemm"));
  tuning.tamper = [](Measurement& run) { scale(run, 2 / *run.time_s); };
  const Verdict verdict = tuning.run();
  EXPECT_EQ(verdict.best, kDefault);
  EXPECT_TRUE(mentions(verdict.inconclusive, "fixed time"));
}

TEST(Controller, TheBreakEvenPowerIsWhereTheSavingEnds) {
  Tuning tuning(simulated_job("gemm"));
  const Verdict verdict = tuning.run();
  const Measurement usual = tuning.gpu.truth(kDefault), best = tuning.gpu.truth(verdict.best);
  const double true_w = (*usual.energy_j - *best.energy_j) / (*best.time_s - *usual.time_s);
  EXPECT_NEAR(verdict.effect->break_even_host_w.value_or(0), true_w, 0.2 * true_w);
}

TEST(Controller, AParameterThatDoesNothingRarelyWins) {
  int wins = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    campaign::Dice dice(seed);
    const Space space = Space::constrained({{"x", {1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0}}}, {}, {});
    const Setting usual{{"x", 1.0}};
    Controller controller(parameter_tuning(TuningProblem::Kind::runs, space, usual,
                                           {.goal = {Objective::time, std::nullopt}, .seed = seed}, {}));
    while (const auto plan = controller.next())
      controller.observe({plan->phase, {.setting = plan->settings.front(), .time_s = 1 + 0.03 * dice.gaussian()}});
    wins += controller.verdict().best != usual ? 1 : 0;
  }
  EXPECT_LE(wins, 6);
}

}  // namespace
}  // namespace wattune
