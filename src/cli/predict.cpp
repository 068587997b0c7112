#include "base/json.hpp"
#include "base/units.hpp"
#include "cli/column_option.hpp"
#include "cli/commands.hpp"
#include "cli/model_options.hpp"
#include "cli/output.hpp"
#include "cli/shared_options.hpp"
#include "predict/model_file.hpp"
#include "predict/prediction_report.hpp"
#include "results/results_file.hpp"

namespace wattune {
namespace {

// What a profiler's export does not say.
struct ProfileFacts {
  Setting at;
  std::optional<double> power_w;
  ColumnChoices columns;
};

std::vector<Recording> load_profiles(const Words& paths, const ProfileFacts& facts, const std::string& device) {
  std::vector<Measurement> rows = load_measurements(paths, facts.columns);
  adopt_sole_device(rows);
  for (Measurement& row : rows) {
    require_gpu(row.device, device.empty() ? rows.front().device : device,
                device.empty() ? "an earlier row" : "the model");
    row.setting.insert(facts.at.begin(), facts.at.end());
    if (!row.power_w) row.power_w = facts.power_w;
  }
  return group_recordings(std::move(rows));
}

}  // namespace

int predict_command(Arguments& arguments) {
  std::string model_name;
  std::optional<GpuSpec> gpu;
  wang2018::HintsByWorkload hints;
  ProfileFacts facts;
  Goal goal;
  bool all = false;
  arguments.text("--model", "MODEL", model_name, "A file that `fit` wrote, or wang2018");
  add_gpu_spec_option(arguments, gpu);
  add_hint_option(arguments, hints);
  arguments.option("--at", "SETTING",
                   "The clocks at which the run was measured, if the file does not say (default: the model's default)",
                   [&](const std::string& text) { facts.at = parse_setting(text); });
  arguments.option("--power", "WATTS", "The run's mean power, if the file does not say",
                   [&](const std::string& text) { facts.power_w = parse_power_w(text); });
  add_column_option(arguments, facts.columns);
  add_goal_options(arguments, goal);
  arguments.flag("--all", all, "Show every setting of every workload");
  const Words paths = arguments.parse_with_operands("a profile", 1);
  if (model_name.empty()) throw bad_input("--model is missing: give a file that `wattune fit` wrote, or wang2018");

  std::vector<WorkloadPrediction> results;
  std::optional<ModelFile> file;
  if (lowercase(model_name) == wang2018::kName) {
    if (!gpu) throw bad_input("--model wang2018 needs --gpu-spec");
    const auto profiles = load_profiles(paths, facts, gpu->device);
    warn_about_unused_hints(hints, profiles);
    results = predict_analytically(profiles, *gpu, hints, goal);
  } else {
    if (!hints.empty()) throw bad_input("--hint applies only with --model wang2018");
    file = read_model(model_name);
    if (gpu) require_gpu(gpu->device, file->device, "the model");
    results = predict_learned(load_profiles(paths, facts, file->device), file->model,
                              file->gpu ? wang2018::time_ratio(*file->gpu) : TimeRatio(), goal);
  }
  if (results.empty()) throw bad_input("no workload has a row to predict from");
  if (arguments.json()) {
    Json json = prediction_json(results, gpu);
    if (file) json["validation"] = validation_json(file->model.validation());
    print_json(json);
  } else {
    print(prediction_text(results, goal, gpu, all || results.size() == 1));
    if (file) print(validation_text(file->model.validation()));
  }
  return 0;
}

}  // namespace wattune
