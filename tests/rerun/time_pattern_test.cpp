#include <gtest/gtest.h>

#include "base/error.hpp"
#include "rerun/output_watcher.hpp"

namespace wattune {
namespace {

TEST(TimePattern, TakesTheUnitAsPrinted) {
  const TimePattern pattern("took ([0-9.e-]+)");
  EXPECT_EQ(pattern.seconds_in("took 1.5 seconds"), 1.5);
  EXPECT_EQ(pattern.seconds_in("took 2."), 2);
  EXPECT_EQ(pattern.seconds_in("took 250ms"), 0.25);
  EXPECT_EQ(pattern.seconds_in("took 250 (Milliseconds)"), 0.25);
  EXPECT_EQ(pattern.seconds_in("took 2 mins"), 120);
  EXPECT_EQ(pattern.seconds_in("took 1, then took 3e-1 s"), 0.3);
  EXPECT_EQ(TimePattern("= (.*)$").seconds_in("t = 500 ms"), 0.5);
}

TEST(TimePattern, NeverReadsPartOfANumber) {
  EXPECT_EQ(TimePattern("took (\\S+)").seconds_in("took 1,234.5 s"), std::nullopt);
  EXPECT_EQ(TimePattern("took (\\S+)").seconds_in("took 1x30s"), std::nullopt);
  EXPECT_THROW(TimePattern("took [0-9]+"), Error);
  EXPECT_THROW(TimePattern("took ("), Error);
}

TEST(OutputWatcher, JoinsPiecesOfEachStreamAndKeepsTheLastTime) {
  OutputWatcher output(TimePattern("in ([0-9.]+) s"));
  output.add(1, "epoch in 9 s\rall in 1");
  output.add(2, std::string(5'000'000, 'x'));
  output.add(1, "2.5 s");
  output.finish();
  EXPECT_EQ(output.time_s(), 12.5);
  EXPECT_LE(output.tail().size(), 2000);
}

TEST(TimePattern, ATimeInSeveralPartsIsReadWhole) {
  for (const char* pattern : {"real (\\S+)", "real ([0-9.]+)", "([0-9.]+)s"})
    EXPECT_EQ(TimePattern(pattern).seconds_in("real 1m30.5s"), 90.5) << pattern;
  EXPECT_EQ(TimePattern("took (.*)").seconds_in("took 1h 2min 3 s"), 3723);
  EXPECT_EQ(TimePattern("took (.*)").seconds_in("took 0:01:30.5"), 90.5);
  EXPECT_EQ(TimePattern("took (.*)").seconds_in("took 2m"), 120);
  EXPECT_EQ(TimePattern("took ([0-9]+)").seconds_in("12:30:01 took 30ms"), 0.03);
}

}  // namespace
}  // namespace wattune
