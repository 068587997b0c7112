// What the Tuners of a job's ranks save together, and what they cost each step, in simulated time.
#include <fmt/core.h>

#include "base/log.hpp"
#include "recordings.hpp"
#include "results/results_file.hpp"
#include "team.hpp"

using namespace wattune;

namespace {

struct Scenario {
  const char* name;
  std::vector<double> work_s, later_work_s;
  bool misleads = false;  // the slowest rank's work is of a kind that draws less and moves less
};

void print_savings(const std::vector<WorkCurve>& programs) {
  const std::vector<double> uneven{0.15, 0.2, 0.17, 0.14};
  const std::vector<Scenario> scenarios{{"Even ranks", {0.2, 0.2, 0.2, 0.2}},
                                        {"Uneven ranks", uneven},
                                        {"The straggler moves halfway", uneven, {0.2, 0.14, 0.15, 0.17}},
                                        {"The straggler looks as if it waited", {0.2, 0.19, 0.19, 0.19}, {}, true}};
  fmt::print(
      "| Four ranks, {} programs | Minutes | Saving | Best with one clock | Best with one each | Worst slowdown "
      "|\n|---|---|---|---|---|---|\n",
      programs.size());
  for (const Scenario& scenario : scenarios) {
    for (const std::size_t minutes : {3, 30}) {
      double saved = 0, one_clock = 0, own_clocks = 0, worst = 0;
      for (std::size_t i = 0; i < programs.size(); ++i) {
        SimulatedTeam team(programs[i], scenario.work_s, 2, i);
        if (scenario.misleads) team.ranks[0].power_share = team.ranks[0].traffic_share = 0.7;
        const SimulatedTeam::Totals first = team.run(150 * minutes);
        for (std::size_t rank = 0; rank < scenario.later_work_s.size(); ++rank)
          team.ranks[rank].work_s = scenario.later_work_s[rank];
        const SimulatedTeam::Totals second = team.run(150 * minutes);
        saved += 1 - (first.joules + second.joules) / (first.default_j + second.default_j);
        worst = std::max(worst, (first.seconds + second.seconds) / (first.default_s + second.default_s) - 1);
        one_clock += team.possible_saving(false);
        own_clocks += team.possible_saving(true);
      }
      const double percent = 100.0 / static_cast<double>(programs.size());
      fmt::print("| {} | {} | {:.1f}% | {:.1f}% | {:.1f}% | {:.1f}% |\n", scenario.name, minutes, percent * saved,
                 percent * one_clock, percent * own_clocks, 100 * worst);
    }
  }
}

void print_costs() {
  constexpr std::size_t kSteps = 3000;
  fmt::print(
      "\n| Ranks | A rank's time for each step | The leader's | Reductions in {} steps | Numbers in each | Saving "
      "|\n|---|---|---|---|---|---|\n",
      kSteps);
  for (const std::size_t ranks : {8, 64, 512, 4096}) {
    std::vector<double> work_s(ranks);
    for (std::size_t i = 0; i < ranks; ++i) work_s[i] = 0.2 - 0.02 * static_cast<double>(i % 4);
    SimulatedTeam team(WorkCurve::simulated("training"), work_s, 8, 0);
    const SimulatedTeam::Totals totals = team.run(kSteps);
    fmt::print("| {} | {:.2f} µs | {:.0f} µs | {} | {} | {:.1f}% |\n", ranks,
               1e6 * (totals.driver_s - totals.leader_s) / static_cast<double>(kSteps * (ranks - 1)),
               1e6 * totals.leader_s / kSteps, team.reductions, team.numbers_sent, 100 * totals.saving());
  }
}

}  // namespace

int main() {
  set_message_sink([](bool /*is_warning*/, const std::string& /*text*/) {});
  print_costs();
  fmt::print("\n");
  const std::vector<Recording> recordings =
      group_recordings(load_measurements({recording_named("activity/a100-busy.csv")}));
  print_savings({recordings.begin(), recordings.end()});
}
