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
  std::vector<double> shares, later_shares;
};

void print_savings(const std::vector<WorkCurve>& programs) {
  const std::vector<double> even{1, 1, 1, 1}, uneven{0.75, 1, 0.85, 0.7};
  const std::vector<Scenario> scenarios{{"Even ranks", even, even},
                                        {"Uneven ranks", uneven, uneven},
                                        {"The straggler moves halfway", uneven, {1, 0.7, 0.75, 0.85}}};
  fmt::print(
      "| Four ranks, {} programs | Minutes | Saving | Best with one clock | Best with one each | Worst slowdown "
      "|\n|---|---|---|---|---|---|\n",
      programs.size());
  for (const Scenario& scenario : scenarios) {
    for (const double minutes : {3, 30}) {
      double saved = 0, one_clock = 0, own_clocks = 0, worst = 0;
      for (std::size_t i = 0; i < programs.size(); ++i) {
        SimulatedTeam team(SimulatedTeam::plan_of(programs[i], scenario.shares), 2, i, CardModel::ampere());
        team.run(30 * minutes);
        team.worker.plan().shares = scenario.later_shares;
        team.run(30 * minutes);
        saved += team.worker.truth().saving();
        worst = std::max(worst, team.worker.truth().slowdown());
        one_clock += team.worker.possible_saving(0.05);
        own_clocks += team.worker.possible_saving(0.05, true);
      }
      const double percent = 100.0 / static_cast<double>(programs.size());
      fmt::print("| {} | {} | {:.1f}% | {:.1f}% | {:.1f}% | {:.1f}% |\n", scenario.name, minutes, percent * saved,
                 percent * one_clock, percent * own_clocks, 100 * worst);
    }
  }
}

void print_costs() {
  fmt::print(
      "| Ranks | A rank's time for each step | The leader's | Reductions for each step | Numbers in each | Saving "
      "|\n|---|---|---|---|---|---|\n");
  for (const std::size_t ranks : {8, 64, 512, 4096}) {
    std::vector<double> shares(ranks);
    for (std::size_t i = 0; i < ranks; ++i) shares[i] = 1 - 0.1 * static_cast<double>(i % 4);
    SimulatedTeam team(SimulatedTeam::plan_of(WorkCurve::simulated("training"), shares), 8, 0);
    const double saving = team.run(600).saving(), steps = static_cast<double>(team.steps);
    fmt::print("| {} | {:.2f} µs | {:.0f} µs | {:.2f} | {} | {:.1f}% |\n", ranks,
               1e6 * (team.driver_s - team.leader_s) / steps / static_cast<double>(ranks - 1),
               1e6 * team.leader_s / steps, static_cast<double>(team.reductions) / steps, team.numbers_sent,
               100 * saving);
  }
}

}  // namespace

int main() {
  set_message_sink([](bool /*is_warning*/, const std::string& /*text*/) {});
  const std::vector<Recording> recordings =
      group_recordings(load_measurements({recording_named("activity/a100-busy.csv")}));
  print_savings({recordings.begin(), recordings.end()});
  fmt::print("\n");
  print_costs();
}
