#include "base/json.hpp"
#include "base/log.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/model_options.hpp"
#include "cli/output.hpp"
#include "cli/shared_options.hpp"
#include "os/files.hpp"
#include "predict/gpu_spec_file.hpp"
#include "predict/model_file.hpp"
#include "predict/prediction_report.hpp"

namespace wattune {
namespace {

void fit_constants(const std::vector<Recording>& sweeps, const std::optional<GpuSpec>& start,
                   const wang2018::HintsByWorkload& hints, const std::string& out, bool json) {
  warn_about_unused_hints(hints, sweeps);
  const auto [gpu, error] = wang2018::fit_spec(sweeps, hints, start);
  write_file(out, "# Parameters of the wang2018 model, fitted by Wattune.\n" + gpu_spec_toml(gpu));
  if (json) {
    const Json validation =
        error ? Json{{"folds", error->folds}, {"time_error", error->scaled}, {"unscaled_time_error", error->unscaled}}
              : Json();
    return print_json({{"out", out}, {"gpu_spec", gpu_spec_json(gpu)}, {"validation", validation}});
  }
  print(fmt::format("Wrote {}, for --gpu-spec, from {}.\n", printable(out), counted(sweeps.size(), "workload")));
  if (!error) return print(validation_text(std::nullopt));
  print(
      fmt::format("On workloads that it had not seen ({} folds), the mean error in time was {} from one profile, and "
                  "{} unscaled.\n",
                  error->folds, percent_text(error->scaled), percent_text(error->unscaled)));
}

void fit_learned(const std::vector<Recording>& sweeps, const std::optional<GpuSpec>& gpu, const std::string& out,
                 bool json) {
  const ModelFile file{sweeps.front().device, gpu,
                       LearnedModel::fit(sweeps, gpu ? wang2018::time_ratio(*gpu) : TimeRatio())};
  if (gpu && !file.model.uses_analytical())
    warn("--gpu-spec is of no use here: the sweeps lack the counters that it needs");
  write_model(out, file);
  const std::vector<std::string> counters = file.model.inputs();
  if (json) {
    return print_json({{"out", out},
                       {"device", name_json(file.device)},
                       {"default", file.model.default_setting()},
                       {"counters", counters},
                       {"validation", validation_json(file.model.validation())}});
  }
  print(fmt::format("Wrote {}. It predicts from the time and power at {}{}.\n{}", printable(out),
                    printable(to_text(file.model.default_setting())),
                    counters.empty() ? "" : ", with " + printable(join(counters, ", ")),
                    validation_text(file.model.validation())));
}

}  // namespace

int fit_command(Arguments& arguments) {
  SweepOptions options;
  wang2018::HintsByWorkload hints;
  std::string out;
  bool analytical = false;
  arguments.text("-o,--out", "FILE", out, "Where to write the model");
  arguments.option("--model", "NAME",
                   "The kind of model: learned (default), or wang2018, which writes a file for --gpu-spec",
                   [&](const std::string& text) {
                     analytical = Names<bool, 2>{"a model", {"learned", wang2018::kName}}.parse(text);
                   });
  add_sweep_options(arguments, options);
  add_hint_option(arguments, hints);
  const Words paths = arguments.parse_with_operands("a sweep", 1);
  if (out.empty()) throw bad_input("--out FILE is missing");
  if (!hints.empty() && !analytical) throw bad_input("--hint applies only with --model wang2018");
  check_destination(out, paths);

  // When constants are fitted, the description is only a place to start, and may be another GPU's.
  const auto gpu = analytical ? std::exchange(options.gpu, std::nullopt) : options.gpu;
  const auto sweeps = load_sweeps(paths, options);
  if (sweeps.size() > 1) {
    throw bad_input("a model is for one GPU, but the sweeps are of {} and {}; choose with --device",
                    excerpt(sweeps[0][0].device), excerpt(sweeps[1][0].device));
  }
  if (sweeps[0][0].device.empty())
    warn("the sweeps name no GPU, so a profile of another cannot be refused; --device names it");
  analytical ? fit_constants(sweeps[0], gpu, hints, out, arguments.json())
             : fit_learned(sweeps[0], gpu, out, arguments.json());
  return 0;
}

}  // namespace wattune
