#include "base/text.hpp"
#include "cli/column_option.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/shared_options.hpp"
#include "report/page.hpp"
#include "report/results_page.hpp"
#include "report/savings_calendar.hpp"

namespace wattune {
namespace {

std::string command_for_best(const Best& best) {
  HoldOptions hold;
  if (!best.found_locks.empty()) hold.found = best.found_locks;
  // A job without a name is known by its folder.
  return (best.job.name.empty() ? "cd " + shell_quote(best.job.folder) + " && " : "") +
         command_line_for("run", best.job, "", hold);
}

}  // namespace

int report_command(Arguments& arguments) {
  std::string out;
  StoreFilter filter;
  PageQuestion question{.command_for = command_for_best};
  arguments.text("--out", "FILE", out, "The HTML page to write");
  arguments.text("--device", "NAME", filter.device, "Only this device's results");
  arguments.text("--workload", "NAME", filter.workload, "Only this workload's results");
  add_goal_options(arguments, question.goal);
  arguments.option("--default", "SETTING", "The setting to compare with (default: the highest clocks and power limit)",
                   [&](const std::string& text) { question.default_setting = parse_setting(text); });
  ColumnChoices columns;
  add_column_option(arguments, columns);
  const Words paths = arguments.parse_with_operands("", 0);
  if (out.empty()) throw bad_input("--out is missing, as in: wattune report --out report.html");
  check_destination(out, paths);
  for (const char* name : {"--objective", "--max-slowdown", "--host-power"})
    question.goal_is_given = question.goal_is_given || arguments.given(name);

  const Json page = results_page(load_page_input(paths, columns, filter), question);
  if (page.is_null()) {
    throw bad_input("{} no timed run or power profile{}", paths.empty() ? "the store has" : "the files have",
                    filter.device.empty() && filter.workload.empty() ? "" : " that --device and --workload match");
  }
  const std::string html = page_html(page);
  write_file(out, html);
  const Json calendar = page.value("calendar", savings_calendar({}));
  arguments.json() ? print_json({{"out", out},
                                 {"bytes", html.size()},
                                 {"weeks", calendar["weeks"]},
                                 {"months", calendar["months"]},
                                 {"owners", page.value("owners", Json())}})
                   : print(fmt::format("{}Wrote {}.\n", savings_calendar_text(calendar), printable(out)));
  return 0;
}

}  // namespace wattune
