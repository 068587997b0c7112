#include "live/witness/witness.hpp"

#include <gtest/gtest.h>

namespace wattune {
namespace {

// The memory utilisation of one GPU, which has a rung at half its clock.
class SensorInADip : public testing::Test {
 protected:
  void see_default(double rate, std::optional<double> divisor = 1, int seconds = 1) {
    for (; seconds > 0; --seconds) witness_.see(next_sample(rate, divisor, 1), run_start_s_);
  }

  // The dip takes a quarter of its sample, so a sensor that follows the clock falls by an eighth.
  bool passes_dip(double rate, std::optional<double> divisor = 1) {
    RateSample sample = next_sample(rate, divisor, 2);
    sample.dip = {0, 1};
    sample.dip_s = 0.5;
    witness_.see(sample, run_start_s_);
    return witness_.speaks_for(0);
  }

  void begin_another_run() { run_start_s_ = now_s_ += 10; }

  double usual_divisor_ = 1;

 private:
  RateSample next_sample(double rate, std::optional<double> divisor, double seconds) {
    now_s_ += seconds;
    return {.start_s = now_s_ - seconds,
            .end_s = now_s_,
            .rate = rate,
            .seconds = seconds,
            .stays = {{kDefaultRung, seconds}},
            .divisor = divisor,
            .usual_divisor = usual_divisor_};
  }

  Witness witness_{{Source::Kind::memory_utilization, 0}, {{0, 0.5}, {0, 0.3}, 0.45}, true};
  double now_s_ = 0, run_start_s_ = 0;
};

TEST_F(SensorInADip, PassesIfItFallsAgainstItsOwnRun) {
  see_default(0.43, 1, 10);
  begin_another_run();
  see_default(0.43);
  EXPECT_TRUE(passes_dip(0.40));
}

TEST_F(SensorInADip, IsNotComparedWithAnEarlierRun) {
  see_default(0.43, 1, 10);
  begin_another_run();
  EXPECT_FALSE(passes_dip(0.40));
}

TEST_F(SensorInADip, DoesNotPassIfItWasAsLowBeforeTheDip) {
  see_default(0.43, 1, 10);
  see_default(0.40);
  EXPECT_FALSE(passes_dip(0.40));
}

TEST_F(SensorInADip, DoesNotPassByAUtilisationThatRisesJustAfterAGap) {
  see_default(0.4 / 0.57, 0.57, 10);
  see_default(0.4 / 0.57, std::nullopt);
  EXPECT_FALSE(passes_dip(0.4 / 0.6, 0.6));
}

TEST_F(SensorInADip, DoesNotPassByAUtilisationThatRisesAmongGaps) {
  usual_divisor_ = 0.86;
  see_default(0.4 / 0.86, std::nullopt, 10);
  EXPECT_FALSE(passes_dip(0.4 / 0.89, std::nullopt));
}

TEST_F(SensorInADip, PassesAmongGapsIfItFallsByMoreThanTheUtilisationCouldRise) {
  usual_divisor_ = 0.86;
  see_default(0.4 / 0.86, std::nullopt, 10);
  EXPECT_TRUE(passes_dip(0.37 / 0.89, std::nullopt));
}

}  // namespace
}  // namespace wattune
