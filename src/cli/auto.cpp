#include <csignal>

#include "base/log.hpp"
#include "base/units.hpp"
#include "cli/auto_session.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/report_option.hpp"
#include "cli/shared_options.hpp"
#include "live/record/watch_report.hpp"
#include "os/interrupt.hpp"
#include "os/line_file.hpp"
#include "sim/simulation.hpp"

namespace wattune {
namespace {

struct AutoRequest {
  WatchOptions watch;
  AutoSession::Options session;
  std::string gpu, name, simulated, trace;
  std::optional<pid_t> pid;
  OwnTrouble trouble;
  ReportOption report;
  Words command;
};

struct AutoOutcome {
  std::deque<WatchRecord> records;
  std::optional<int> status;  // of the command or the process, if there was one
  std::optional<WatchRecord> all_jobs;
  std::optional<BudgetView> budget;
};

void add_rate_option(Arguments& arguments, const char* name, const char* value_name, const char* help,
                     std::optional<double>& rate) {
  arguments.option(name, value_name, help, [&rate](const std::string& text) {
    rate = parse_number(trim(text));
    if (!(rate >= 0 && rate < 1e9))
      throw bad_input("'{}' is not a plain number for each kWh, such as 0.25", excerpt(text));
  });
}

void read_auto_request(Arguments& arguments, AutoRequest& request) {
  WatchOptions& watch = request.watch;
  arguments.option("--pid", "PID", "Tune this running process and its children, until it ends",
                   [&](const std::string& text) {
                     const auto number = parse_number(text);
                     if (!(number >= 1 && number < 1e9) || *number != std::floor(*number))
                       throw bad_input("'{}' is not a process number", excerpt(text));
                     request.pid = static_cast<pid_t>(*number);
                   });
  arguments.text(
      "--gpu", "GPU", request.gpu,
      "The GPUs to tune: indices, UUIDs or `all`. With no command and no --pid, every job that runs on them is tuned");
  add_goal_options(arguments, watch.goal);
  request.report.declare(arguments);
  arguments.section("A job's progress");
  arguments.text("--progress-file", "FILE", watch.progress_file, "The log to which a running job prints its progress");
  arguments.option("--progress-regex", "REGEX",
                   "A pattern whose first group is the count of work (default: try every number that rises)",
                   [&](const std::string& text) { watch.finder = finder_for_regex(text); });
  arguments.section("An inference server");
  arguments.repeatable(
      "--metrics", "URL",
      "A server's Prometheus page, where it is not found by itself. WATTUNE_METRICS_TOKEN gives its key",
      [&](const std::string& text) { watch.metrics.push_back(parse_url(text)); });
  arguments.repeatable("--max-latency", "TARGET",
                       "A latency target to keep, such as first-token:p90=750ms, token:p99=100ms or request:mean=2s",
                       [&](const std::string& text) { watch.targets.push_back(parse_latency_target(text)); });
  arguments.section("A whole machine");
  arguments.option("--tune-jobs", "WHICH",
                   "With --gpu alone: all (the default), asking (those that set WATTUNE_TUNE=on or a limit) or none. "
                   "All are measured",
                   [&](const std::string& text) { watch.tuned_jobs = kTunedJobsNames.parse(text); });
  arguments.option("--max-power", "POWER",
                   "A budget, such as 1700W, that the GPUs' power limits never add up to more than",
                   [&](const std::string& text) { request.session.budget_w = parse_budget_w(text); });
  arguments.option(
      "--max-power-file", "FILE", "The same from a file, which may be rewritten at any time",
      [&](const std::string& text) { request.session.budget_w = request.session.budget_file.emplace(text).read(); });
  arguments.section("What is shown");
  arguments.option("--listen", "[HOST:]PORT", "Serve /metrics to Prometheus, on loopback unless a host is named",
                   [&](const std::string& text) { request.session.listen = parse_listen_address(text); });
  add_rate_option(arguments, "--price", "PRICE", "What a kWh costs, in any currency", watch.tariff.price);
  add_rate_option(arguments, "--carbon", "GRAMS", "How many grams of CO2 a kWh emits", watch.tariff.carbon_g);
  arguments.text("--name", "NAME", request.name, "Store the result under this name, not under the command");
  arguments.flag("--quiet", request.session.is_quiet, "Print no status lines, only the summary");
  arguments.text("--trace", "FILE", request.trace,
                 "Write one line of JSON for each window: what was seen, charged and chosen");
  arguments.section("Rarely needed");
  add_hold_options(arguments, watch.hold);
  request.trouble.declare(arguments);
  arguments.text("--simulate", "JOB", request.simulated,
                 "Try it with no GPU, on a simulated job: training, stencil, gemm or server");
  request.command = arguments.parse_with_command(false);
  request.session.is_json = arguments.json();

  const int subjects = (request.pid ? 1 : 0) + (request.command.empty() ? 0 : 1) + (request.simulated.empty() ? 0 : 1);
  if (subjects > 1) throw bad_input("give only one of a command, --pid and --simulate");
  if (subjects == 0 && request.gpu.empty())
    throw bad_input(
        "say what to tune, as in `wattune auto -- python train.py`, `wattune auto --pid 4242` or `wattune auto --gpu "
        "0`");
  if (arguments.given("--tune-jobs") && (subjects > 0 || !watch.progress_file.empty()))
    throw bad_input("--tune-jobs chooses among the jobs that `wattune auto --gpu` finds by itself");
  if (arguments.given("--max-power") && arguments.given("--max-power-file"))
    throw bad_input("give only one of --max-power and --max-power-file");
  if (request.session.budget_w && !request.simulated.empty()) throw bad_input("--simulate has no power budget");
  const bool is_server = !watch.metrics.empty() || !watch.targets.empty() || request.simulated == "server";
  if (is_server) arguments.refuse_section("A job's progress", "a server is judged by its metrics");
  if (is_server && (watch.goal.objective != Objective::energy || watch.goal.host_power_w > 0))
    throw bad_input("a server runs for as long at any clock, so --objective and --host-power do not apply");
  watch.has_own_limit = arguments.given("--max-slowdown");
  request.report.check({watch.progress_file});
  if (request.trace.empty()) return;
  check_destination(request.trace, {watch.progress_file});
  watch.trace = [file = std::make_shared<LineFile>(request.trace)](const std::string& line) { file->add(line); };
}

void show_outcome(AutoRequest& request, const AutoOutcome& outcome) {
  const std::deque<WatchRecord>& records = outcome.records;
  if (!records.empty()) request.report.write([&] { return watch_page({records.rbegin(), records.rend()}); });
  if (!request.session.is_json) return;
  Json all = records;
  for (Json& one : all) one.erase("timeline");
  Json json = all.empty() ? Json{{"energy_saving", nullptr}, {"slowdown", nullptr}, {"progress", "none"}} : all.back();
  if (outcome.all_jobs) {
    const Json sums = *outcome.all_jobs;
    json["gpu_energy_j"] = sums["gpu_energy_j"], json["gpu_energy_error_j"] = nullptr;
    for (const std::string name : {"saved_energy_j", "energy_saving", "slowdown"})
      json[name] = sums[name], json[name + "_interval"] = sums[name + "_interval"];
  }
  if (outcome.budget) json["budget_unkept_s"] = outcome.budget->unkept_s;
  outcome.status ? json["exit_status"] = *outcome.status : json["jobs"] = all;
  print_json(json);
}

int simulate_auto(AutoRequest& request) {
  if (!request.watch.targets.empty() && request.simulated != "server") throw bad_input("only a server has latencies");
  if (!request.watch.targets.empty() && !request.watch.has_own_limit) request.watch.goal.max_slowdown.reset();
  SimulatedWatch result =
      simulate_watch(request.simulated, request.watch.goal, request.watch.targets, request.watch.trace);
  result.record.tariff = request.watch.tariff;
  if (!request.session.is_json) {
    print(
        fmt::format("A simulated job, '{}', in simulated time. No real GPU was used.\n{}In truth    {} saved, at a "
                    "slowdown of {}\n",
                    request.simulated, watch_summary(result.record), percent_text(result.true_saving),
                    percent_text(result.true_slowdown)));
  }
  show_outcome(request, {{result.record}, 0});
  return request.report.status();
}

// A running process may use any GPU, whatever this shell's variables say.
Selection gpus_for(const AutoRequest& request) {
  if (!request.command.empty()) return request.trouble.open_gpus_or_none(request.gpu);
  Selection selection = open_gpus(request.gpu.empty() ? "all" : request.gpu);
  if (request.gpu.empty()) selection.variables.clear();
  return selection;
}

}  // namespace

int auto_command(Arguments& arguments) {
  AutoRequest request;
  read_auto_request(arguments, request);
  if (!request.simulated.empty()) return simulate_auto(request);
  const auto process = request.pid ? identify_process(*request.pid) : std::nullopt;
  if (request.pid && !process) throw bad_input("there is no process {}", *request.pid);
  const std::string& log = request.watch.progress_file;
  if (std::error_code ignored;
      !log.empty() && request.command.empty() && !std::filesystem::is_regular_file(log, ignored))
    throw bad_input("--progress-file: there is no regular file {}", excerpt(log));

  const bool is_one_job = !log.empty();
  const auto name_or = [&](const std::string& other) { return request.name.empty() ? other : request.name; };
  int status = 0;
  AutoOutcome outcome;
  {
    AutoSession session(request.watch, gpus_for(request), request.trouble, request.session);
    status = process                   ? session.follow_process(*process, name_or(shell_line(command_of(process->pid))))
             : request.command.empty() ? session.serve_gpus(is_one_job, name_or("whatever ran on GPU " + request.gpu))
                                       : session.run_command(request.command, name_or(shell_line(request.command)));
    outcome = {.records = session.records(), .budget = session.budget()};
    if (process || !request.command.empty()) outcome.status = status;
    if (outcome.records.size() > 1) outcome.all_jobs = session.all_jobs();
  }
  try {
    show_outcome(request, outcome);
  } catch (const Error& error) {
    warn("{}", error.what());
  }
  // A shell leaves a loop on Ctrl-C only if its child died of it.
  if (interrupt_signal() == SIGINT && status == 128 + SIGINT) throw Interrupted(SIGINT);
  return status;
}

}  // namespace wattune
