#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/error.hpp"
#include "live/witness/printed_progress.hpp"

namespace wattune {
namespace {

// The work that each counter has marked, after lines in which `{}` has gone from 8 to 12.
std::map<std::string, double> counted_in(const std::string& form, NumberFinder finder = {}) {
  PrintedProgress progress(std::move(finder));
  for (int count = 8; count <= 12; ++count) progress.add(1, fmt::format(fmt::runtime(form), count), count);
  std::map<std::string, double> work;
  for (const Mark& mark : progress.take_marks()) work[progress.name_of(mark.source)] += mark.work.value();
  return work;
}

// The bars are as tqdm 4.67, Transformers 5.17 and Lightning 2.6 printed them, only shorter.
TEST(Progress, FollowsAnyNumberThatRises) {
  const std::vector<std::tuple<std::string, std::string, double>> forms{
      {"\r 33%|███████▎              | {}/60 [00:00<00:00, 18.15it/s]", "N/60", 3},
      {"\rEpoch 0:  75%|█████████▎   | {}/40 [00:00<00:00, 24.43it/s]\x1b[A", "Epoch N/40", 3},
      {"\rTraining: |              | {}/? [00:00<?, ?it/s]", "Training N", 3},
      {"\r\x1b[2KEpoch 1/1  \x1b[35m━━━━━━━━\x1b[0m {}/40 \x1b[2m0:00:00\x1b[0m \x1b[2;4m24.00it/s\x1b[0m",
       "Epoch N/40", 3},
      {"\r{}it [00:10, 44.1it/s]", "N", 3},
      {" iteration {:8}/     500 | elapsed time per iteration (ms): 512.3 |\n", "iteration N/500", 3},
      {"epoch 1 | step {} | loss 1.1517 | lr 3.0e-04\n", "step N", 3},
      {"iter {},200: loss 2.3, time 410.2ms\n", "iter N", 3000},
      {"{{'loss': '0.5', 'global_step': '{}'}}\n", "step N", 3},
      {"{{'loss': 0.5, 'epoch': 1.{:02}}}\n", "epoch N", 0.03},
      {"Schritt {}\n", "Schritt N", 3},
      {"{:6}   1.44   -6.77\n", "N", 3}};
  for (const auto& [form, name, work] : forms) {
    const auto counted = counted_in(form);
    ASSERT_EQ(counted.size(), 1) << form;
    EXPECT_EQ(counted.begin()->first, name);
    EXPECT_NEAR(counted.begin()->second, work, 1e-9) << form;
  }
}

TEST(Progress, ANumberAtTheEndOfAnUnfinishedLineMayBeCutOff) {
  PrintedProgress progress;
  for (int count = 1; count < 6; ++count) {
    progress.add(1, fmt::format("step {}", count), count);
    progress.add(1, "00\n", count + 0.5);
  }
  const std::vector<Mark> marks = progress.take_marks();
  ASSERT_EQ(marks.size(), 3);
  for (const Mark& mark : marks) EXPECT_EQ(mark.work, 100);
}

TEST(Progress, ACounterThatStartsAgainMarksNoWorkThere) {
  PrintedProgress progress;
  for (int step = 0; step < 25; ++step) progress.add(1, fmt::format("batch {}\n", step % 10), step);
  const std::vector<Mark> marks = progress.take_marks();
  EXPECT_EQ(std::ranges::count(marks, std::optional<double>(), &Mark::work), 2);
  EXPECT_EQ(std::ranges::count(marks, 1.0, &Mark::work), marks.size() - 2);
}

TEST(Progress, TheUsersPatternTakesOnlyItsOwnNumber) {
  const auto counted = counted_in("step {0} tokens={0}00\n", finder_for_regex("tokens=([0-9]+)"));
  EXPECT_EQ(counted, (std::map<std::string, double>{{"N", 300}}));
  EXPECT_THROW(finder_for_regex("tokens=[0-9]+"), Error);
}

}  // namespace
}  // namespace wattune
