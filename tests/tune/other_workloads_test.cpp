#include "tune/search/other_workloads.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "tune/search/knob_search.hpp"

namespace wattune {
namespace {

// A card whose power falls only down to 1350 MHz and then climbs again, which the physical curves do not expect.
Measurement on_odd_card(double mhz, double core_share) {
  const double time_s = std::max(1.0, core_share * 1500 / mhz), power_w = 200 + std::abs(mhz - 1350) * 2 / 3;
  return {.setting = {{kCoreMhz, mhz}}, .time_s = time_s, .energy_j = time_s * power_w};
}

Measurement on_usual_card(double mhz, double core_share) {
  Measurement run = on_odd_card(mhz, core_share);
  run.energy_j = *run.time_s * (120 + 180 * std::pow(mhz / 1500, 2.5));
  return run;
}

using Card = Measurement (*)(double, double);

std::vector<Recording> workloads_on(Card card, double top_mhz, double step_mhz, double noise) {
  std::mt19937 random(1);
  const auto jitter = [&] { return 1 + noise * (static_cast<double>(random() % 201) / 100 - 1); };
  std::vector<Recording> all(12);
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (int step = 0; top_mhz - step * step_mhz >= 600; ++step) {
      Measurement run = card(top_mhz - step * step_mhz, 0.3 + 0.02 * static_cast<double>(i));
      *run.time_s *= jitter();
      *run.energy_j *= jitter();
      all[i].rows.emplace(run.setting, run);
    }
  }
  return all;
}

double share_of_best_saving(Card card, double core_share, std::size_t budget, std::vector<Recording> prior) {
  const auto saving = [&](const Measurement& run) {
    return *run.time_s <= 1.05 ? 1 - *run.energy_j / *card(1500, core_share).energy_j : 0;
  };
  KnobProblem problem{.default_setting = {{kCoreMhz, 1500.0}}, .budget = budget, .prior = std::move(prior)};
  double found = 0, possible = 0;
  for (int mhz = 600; mhz <= 1500; mhz += 15) {
    problem.candidates.push_back(card(mhz, core_share).setting);
    possible = std::max(possible, saving(card(mhz, core_share)));
  }
  KnobSearch search(problem);
  while (const auto setting = search.ask()) {
    const Measurement run = card(*number_in(*setting, kCoreMhz), core_share);
    search.tell(run);
    found = std::max(found, saving(run));
  }
  return found / possible;
}

TEST(OtherWorkloads, ShowWhatIsOddAboutACard) {
  EXPECT_LT(share_of_best_saving(on_odd_card, 0.45, 2, {}), 0.8);
  EXPECT_GT(share_of_best_saving(on_odd_card, 0.45, 2, workloads_on(on_odd_card, 1500, 15, 0)), 0.9);
}

TEST(OtherWorkloads, HelpWhenSparseNoisyAndOnAnotherGrid) {
  EXPECT_GT(share_of_best_saving(on_odd_card, 0.45, 2, workloads_on(on_odd_card, 1447, 131, 0.02)), 0.85);
}

TEST(OtherWorkloads, GiveWayToPhysicsWhenTheyMislead) {
  const auto misleading = workloads_on(on_odd_card, 1500, 15, 0);
  for (const double core_share : {0.5, 0.6, 0.7}) {
    EXPECT_LT(share_of_best_saving(on_usual_card, core_share, 2, misleading), 0.9) << core_share;
    EXPECT_GT(share_of_best_saving(on_usual_card, core_share, 6, misleading), 0.93) << core_share;
  }
}

TEST(OtherWorkloads, AreReadAtTheTopOfAKnobThatIsNotTuned) {
  Recording recording;
  for (const double memory_mhz : {400, 800}) {
    for (const double mhz : {-1, 750, 1500, 3000}) {
      Measurement run = on_usual_card(mhz, memory_mhz / 800);
      run.setting[kMemMhz] = memory_mhz;
      recording.rows.emplace(run.setting, run);
    }
  }
  const std::vector<Setting> offered{{{kCoreMhz, 1500.0}}};
  const auto observations = observations_in(recording, KnobScale(offered), {}, 0);
  ASSERT_EQ(observations.size(), 2);
  EXPECT_EQ(observations[1].point.core, 0.5);
  EXPECT_NEAR(observations[1].log_time, std::log(2), 1e-9);
}

}  // namespace
}  // namespace wattune
