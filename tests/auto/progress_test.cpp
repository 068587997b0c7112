#include <gtest/gtest.h>

#include "base/error.hpp"
#include "live/witness/printed_progress.hpp"

namespace wattune {
namespace {

// The bars are as tqdm 4.67, Transformers 5.17 and Lightning 2.6 printed them, only shorter.
TEST(Progress, ReadsWhatFrameworksPrint) {
  const std::vector<std::tuple<std::string, std::string, double>> lines{
      {" 33%|███████▎              | 2/6 [00:00<00:00, 18.15it/s]", "N/6", 2},
      {" 67%|██████████████▋       | 4/6 [00:00<00:00, 32.99it/s]\x1b[A", "N/6", 4},
      {"Epoch 0:  75%|█████████▎   | 3/4 [00:00<00:00, 24.43it/s]", "Epoch N/4", 3},
      {"Validation DataLoader 0:  75%|██████▎  | 3/4 [00:00<00:00, 24.73it/s]\x1b[A", "Validation DataLoader N/4", 3},
      {"Training: |              | 7/? [00:00<?, ?it/s]", "Training N", 7},
      {"\x1b[2KEpoch 1/1  \x1b[35m━━━━━━━━\x1b[0m 4/4 \x1b[2m0:00:00 • 0:00:00\x1b[0m \x1b[2;4m24.00it/s\x1b[0m",
       "Epoch N/4", 4},
      {"450it [00:10, 44.1it/s]", "N", 450},
      {" [2025-01-09 10:00:01] iteration       40/     500 | consumed samples:    10240 | elapsed time per iteration "
       "(ms): 512.3 |",
       "iteration N/500", 40},
      {"epoch 1 | step 120 | loss 1.1517 | lr 3.0e-04", "step N", 120},
      {"iter 1,200: loss 2.3, time 410.2ms", "iter N", 1200},
      {"{'loss': 0.5, 'global_step': 30}", "step N", 30},
      {"Epoch: [3][ 450/1000]\tTime 0.4", "Epoch N/1000", 450}};
  for (const auto& [line, counter, count] : lines) {
    const auto reading = ProgressPattern().read(line, true).value_or(CounterReading{"nothing"});
    EXPECT_EQ(std::pair(reading.counter, reading.count), std::pair(counter, count)) << line;
  }
}

TEST(Progress, TakesNoOtherNumberForACount) {
  for (const char* line :
       {"step 0.25 s", "time per step: 12ms", "loss 3/4", "{'loss': 0.5, 'epoch': 2.0}", "step 12% done"})
    EXPECT_FALSE(ProgressPattern().read(line, true)) << line;
  EXPECT_FALSE(ProgressPattern().read("step 12", false));
  EXPECT_FALSE(ProgressPattern("tokens=([0-9]+)").read("tokens=12", false));
  EXPECT_THROW(ProgressPattern("tokens=[0-9]+"), Error);
}

struct PrintingJob {
  PrintedProgress progress;
  double t_s = 0;
  std::optional<FollowedCounter> followed;

  void bar(const char* label, int from, int to, int total, double step_s, bool gpu_works = true) {
    for (int count = from; count <= to; ++count) {
      t_s += step_s;
      progress.follow(gpu_works ? step_s : 0);
      progress.add(2, fmt::format("\r{} 50%|##  | {}/{} [00:01<00:01]", label, count, total), t_s);
      followed = progress.follow(0);
    }
  }
  double pace_s() const { return followed.value().seconds / followed.value().work; }
};

TEST(Progress, ALoadingBarIsNotTheJob) {
  PrintingJob job;
  job.bar("Loading checkpoint shards:", 1, 50, 50, 0.2, false);
  EXPECT_FALSE(job.followed);
  job.bar("", 1, 20, 900, 0.3);
  EXPECT_EQ(job.followed.value().name, "N/900");
}

TEST(Progress, EvaluationsAndRestartsLeaveThePaceAlone) {
  PrintingJob job;
  for (int epoch = 0; epoch < 3; ++epoch) {
    job.bar("Epoch 1:", 0, 100, 100, 0.3);
    job.bar("Validation:", 0, 200, 200, 0.05);
    EXPECT_EQ(job.followed.value().name, "Epoch N/100");
    EXPECT_TRUE(job.followed.value().is_late);
  }
  EXPECT_NEAR(job.pace_s(), 0.3, 1e-6);
}

TEST(Progress, ACounterThatHasEndedGivesWayToTheNext) {
  PrintingJob job;
  job.bar("Warming up:", 0, 20, 20, 0.2);
  job.bar("Training:", 0, 100, 900, 0.5);
  EXPECT_NEAR(job.pace_s(), 0.5, 1e-6);
}

}  // namespace
}  // namespace wattune
