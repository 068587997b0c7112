// Whether the promise holds: seeded tunings for each driver and each kind of noise, in simulated time.
//   benchmark_promise [TUNINGS [DRIVER [RECORDING]]]
// With a recording, its programs are the jobs, and the best fixed clock is shown beside them.
#include <fmt/core.h>

#include <future>

#include "campaign.hpp"
#include "results/results_file.hpp"
#include "tune/baselines.hpp"

using namespace wattune;
using namespace wattune::campaign;

namespace {

std::vector<JobCurve> recorded_jobs(const std::string& path) {
  std::vector<Recording> recordings = group_recordings(load_measurements({path}));
  assign_defaults(recordings, {});
  std::vector<JobCurve> jobs(recordings.begin(), recordings.end());
  double possible = 0;
  for (const JobCurve& job : jobs) possible += job.possible_saving(job.settings()) / static_cast<double>(jobs.size());
  const FixedSetting fixed = best_fixed_setting(recordings, kGoal);
  fmt::print("{} recorded programs. The oracle saves {:.1f}%, and the best fixed clock ({}) {:.1f}%.\n\n", jobs.size(),
             100 * possible, to_text(fixed.setting), 100 * fixed.saving);
  return jobs;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::uint64_t tunings = words.empty() ? 1000 : std::stoul(words[0]);
  const std::vector<JobCurve> jobs = words.size() > 2 ? recorded_jobs(words[2]) : simulated_jobs();
  fmt::print("{} simulated tunings in each row, at a 5% limit.\n\n", tunings);
  fmt::print(
      "| Driver | Noise | Over the limit by a point | Intervals that hold | Aborted | Saving | Of the possible | Runs "
      "|\n");
  fmt::print("|---|---|---|---|---|---|---|---|\n");
  for (const std::string_view driver : kDriverNames.names) {
    if (words.size() > 1 && words[1] != driver) continue;
    std::vector<std::future<Score>> scores;
    for (const std::string_view noise : kNoiseNames.names)
      scores.push_back(std::async(std::launch::async, run_campaign, jobs, kDriverNames.parse(driver),
                                  kNoiseNames.parse(noise), tunings));
    for (std::size_t i = 0; i < scores.size(); ++i) {
      const Score score = scores[i].get();
      fmt::print("| {} | {} | {:.1f}% | {:.1f}% | {} | {:.1f}% | {:.0f}% | {} |\n", driver, kNoiseNames.names[i],
                 100 * score.over / score.tunings, 100 * score.coverage(), score.aborted,
                 100 * score.saved / score.tunings, 100 * score.saved / score.possible,
                 std::lround(score.runs / score.tunings));
      std::fflush(stdout);
    }
  }
}
