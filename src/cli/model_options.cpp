#include "cli/model_options.hpp"

#include "base/log.hpp"
#include "cli/column_option.hpp"
#include "predict/gpu_spec_file.hpp"

namespace wattune {

void add_gpu_spec_option(Arguments& arguments, std::optional<GpuSpec>& gpu) {
  arguments.option("--gpu-spec", "NAME",
                   "The GPU's constants for wang2018: gtx980, gtx980-high, gtx1080ti, p100, v100, or a TOML file",
                   [&gpu](const std::string& text) { gpu = load_gpu_spec(text); });
}

void add_sweep_options(Arguments& arguments, SweepOptions& options) {
  add_column_option(arguments, options.columns);
  add_gpu_spec_option(arguments, options.gpu);
  arguments.text("--device", "NAME", options.device, "Use only this GPU's rows, and those that name none");
  arguments.option("--default", "SETTING", "The setting to compare with (default: the highest clocks and power limit)",
                   [&options](const std::string& text) { options.default_setting = parse_setting(text); });
}

void add_hint_option(Arguments& arguments, wang2018::HintsByWorkload& hints) {
  arguments.repeatable("--hint", "WORKLOAD=TERM",
                       "Switch on an extra term of wang2018 for a workload: texture, branch or hide-cold-miss",
                       [&hints](const std::string& text) {
                         const std::size_t equals = text.rfind('=');
                         if (equals == std::string::npos) throw bad_input("'{}' is not WORKLOAD=TERM", excerpt(text));
                         hints[text.substr(0, equals)].insert(wang2018::kHintNames.parse(text.substr(equals + 1)));
                       });
}

void warn_about_unused_hints(wang2018::HintsByWorkload hints, const std::vector<Recording>& recordings) {
  for (const Recording& recording : recordings) hints.erase(recording.workload);
  for (const auto& [workload, terms] : hints) warn("--hint: there is no workload '{}'", excerpt(workload));
}

}  // namespace wattune
