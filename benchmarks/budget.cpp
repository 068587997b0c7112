// How fast the slowest job is under a power budget, in simulated time, beside equal shares and an oracle.
//   benchmark_budget [NODES]
#include "base/log.hpp"
#include "budget_score.hpp"
#include "language_models.hpp"
#include "results/results_file.hpp"

using namespace wattune;

namespace {

constexpr std::uint64_t kSeeds = 5;

std::vector<std::pair<const char*, NodeScene>> four_h100s() {
  const auto decode = language_model_work("qwen3-8b/decode/c32", 0.75),
             one_request = language_model_work("qwen3-8b/decode/c1", 0.75),
             prefill = language_model_work("qwen3-8b/prefill/c1", 0.25);
  const auto job = [](std::vector<JobPhase> phases, double seconds = 1200, double start_s = 0) {
    return Scene{CardModel::hopper(), {{.phases = std::move(phases), .seconds = seconds, .start_s = start_s}}};
  };
  const Scene heavy = job({{prefill, 60, 0.5}}), light = job({{decode, 60, 0.5}}),
              lightest = job({{one_request, 60, 0.5}});
  const Scene idle = job({{nullptr, 60, 60}}), mixed = job({{decode, 50, 0.5}, {prefill, 30, 0.5}});
  return {{"Two prefill, two decode, 1,700 W", {{heavy, heavy, light, lightest}, {{0, 1700}}}},
          {"One prefills, one decodes, two idle, 1,500 W", {{heavy, light, idle, idle}, {{0, 1500}}}},
          {"Jobs come and go, 1,600 W",
           {{heavy, job({{prefill, 60, 0.5}}, 400, 300), job({{decode, 60, 0.5}}, 500),
             job({{one_request, 60, 0.5}}, 600, 500)},
            {{0, 1600}}}},
          {"Two jobs change their work, 1,700 W",
           {{heavy, mixed, job(mixed.jobs[0].phases, 1200, 35), lightest}, {{0, 1700}}}},
          {"The budget goes from 2,200 to 1,400 W and back",
           {{heavy, heavy, light, lightest}, {{0, 2200}, {400, 1400}, {800, 2200}}}}};
}

}  // namespace

int main(int argc, char** argv) {
  set_message_sink([](bool /*is_warning*/, const std::string& /*text*/) {});
  BudgetScore::print_header();
  for (auto& [name, scene] : four_h100s()) {
    BudgetScore score;
    for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
      for (Scene& command : scene.commands) command.seed = 4 * seed + (&command - scene.commands.data());
      score.add(scene);
    }
    score.print(name);
  }
  const std::vector<Recording> recordings =
      group_recordings(load_measurements({recording_named("activity/a100-busy.csv")}));
  const std::vector<WorkCurve> programs(recordings.begin(), recordings.end());
  BudgetScore score;
  const std::uint64_t count = argc > 1 ? std::stoul(argv[1]) : 1000;
  for (std::uint64_t seed = 0; seed < count; ++seed) score.add(drawn_node(seed, programs));
  score.print(fmt::format("{} nodes of random shape", count));
}
