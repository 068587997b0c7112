#include "base/json.hpp"
#include "cli/column_option.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/report_option.hpp"
#include "cli/shared_options.hpp"
#include "defaults/defaults_report.hpp"
#include "defaults/share_input.hpp"
#include "os/files.hpp"

namespace wattune {

int defaults_command(Arguments& arguments) {
  constexpr std::size_t kLongestShortlist = 100;
  Rule rule = Rule::wattune;
  Objective objective = Objective::time;
  std::size_t length = 3;
  std::string header_path, json_path;
  arguments.option("--rule", "NAME", "How to pick: wattune (default), or as CLBlast does, clblast or clblast-2016",
                   [&](const std::string& text) { rule = kRuleNames.parse(text); });
  arguments.count("--shortlist", length, 1, "How many settings to suggest for a new device (default: 3)");
  arguments.option("--objective", "NAME", "What to minimise: time (default), energy, edp or ed2p",
                   [&](const std::string& text) { objective = kObjectiveNames.parse(text); });
  arguments.text("--export-header", "FILE", header_path,
                 "Write a C++ header that looks up the parameters for a device");
  arguments.text("--export-json", "FILE", json_path, "Write what --json prints");
  ColumnChoices columns;
  add_column_option(arguments, columns);
  ReportOption report;
  report.declare(arguments);
  const Words paths = arguments.parse_with_operands("", 0);
  if (length > kLongestShortlist) throw bad_input("--shortlist: the limit is {}", kLongestShortlist);
  for (const std::string& path : {header_path, json_path}) check_destination(path, paths);
  report.check(paths);

  std::vector<KernelDefaults> kernels;
  for (const KernelShares& kernel : load_shares(paths, columns, objective))
    kernels.push_back(pick_defaults(kernel, rule, length));
  if (kernels.empty()) {
    throw bad_input("{} no working run with program parameters and a {}",
                    paths.empty() ? "the store has" : "the files have",
                    objective == Objective::time ? "time" : "known energy");
  }
  if (!header_path.empty()) write_file(header_path, defaults_header(kernels));
  if (!json_path.empty()) write_file(json_path, json_text(defaults_json(kernels, rule), 2) + "\n");
  arguments.json() ? print_json(defaults_json(kernels, rule)) : print(defaults_text(kernels));
  report.write([&] { return defaults_page(kernels); });
  return report.status();
}

}  // namespace wattune
