#include "base/json.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/model_options.hpp"
#include "cli/output.hpp"
#include "cli/report_option.hpp"
#include "predict/savings_report.hpp"

namespace wattune {

int savings_command(Arguments& arguments) {
  SweepOptions options;
  Goal goal{.max_slowdown = std::nullopt};
  std::vector<std::optional<double>> limits{0.02, 0.05, 0.1, 0.2, std::nullopt};
  bool all = false;
  add_sweep_options(arguments, options);
  arguments.option("--max-slowdown", "SHARE", "How much slower a workload may run, such as 5% (default: no limit)",
                   [&](const std::string& text) { goal.max_slowdown = parse_limit(text); });
  arguments.option("--limits", "LIST", "The slowdown limits to compare in the table (default: 2%,5%,10%,20%,none)",
                   [&](const std::string& text) {
                     limits.clear();
                     for (const std::string_view limit : split(text, ',')) limits.push_back(parse_limit(limit));
                   });
  arguments.option("--host-power", "WATTS", "What the rest of the machine draws, such as 200W, to count its energy too",
                   [&](const std::string& text) { goal.host_power_w = parse_power_w(text); });
  arguments.flag("--all", all, "Show what each setting would save if all workloads used it");
  ReportOption report;
  report.declare(arguments);
  const Words paths = arguments.parse_with_operands("a sweep", 1);
  report.check(paths);

  const std::vector<DeviceSavings> devices = savings_of_files(paths, options, goal, limits);
  report.write([&] { return savings_page(devices); });
  if (arguments.json()) {
    print_json(savings_json(devices));
    return report.status();
  }
  for (const DeviceSavings& device : devices)
    print((&device == devices.data() ? "" : "\n") + savings_text(device, all));
  return report.status();
}

}  // namespace wattune
