#include "base/json.hpp"
#include "base/log.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/log_options.hpp"
#include "cli/output.hpp"
#include "logs/log_energy.hpp"
#include "logs/timestamp.hpp"
#include "text/text_table.hpp"

namespace wattune {
namespace {

// A timestamp, the first such time of day from `day_from_s` on, or a time since the log's start.
double bound_s(const std::string& text, double first_s, double day_from_s) {
  if (text.find(':') == std::string::npos) {
    const double seconds = parse_duration_s(text);
    return seconds > 1e9 ? seconds : first_s + seconds;
  }
  const double t_s = TimestampReader().read(text);
  return t_s >= kDayS ? t_s : t_s + kDayS * std::ceil((day_from_s - t_s) / kDayS);
}

void report_oddities(const LoggedGpu& gpu, const LogEnergy& energy) {
  if (const Oddity& gaps = energy.long_gaps; gaps.count > 0) {
    warn("GPU {}: {} of {} in all bridged by a straight line; the longest is {}, after {}", gpu.id,
         counted(gaps.count, "long gap"), duration_text(gaps.total_s), duration_text(gaps.largest_s),
         timestamp_text(gaps.largest_at_s));
  }
  if (const Oddity& steps = energy.clock_steps; steps.count > 0) {
    if (steps.count > 1 && steps.count > energy.samples / 20)
      throw bad_input("the rows are not in the order of their times; sort them, oldest first");
    warn("GPU {}: {} of the clock, each counted as one usual interval; the largest is {}, after {}", gpu.id,
         counted(steps.count, "step"), duration_text(steps.largest_s), timestamp_text(steps.largest_at_s));
  }
}

void print_energies(const std::vector<LoggedGpu>& gpus, const std::vector<LogEnergy>& energies, bool json) {
  Json list = Json::array();
  TextTable table({"GPU", "name", "samples>", "duration>", "energy>", "mean power>", "peak power>"});
  std::optional<double> total_j = 0;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const LogEnergy& energy = energies[i];
    const auto known = [&](double value) { return energy.duration_s > 0 ? std::optional(value) : std::nullopt; };
    const auto joules = known(energy.energy_j), mean_w = known(energy.energy_j / energy.duration_s);
    total_j = total_j && joules ? std::optional(*total_j + *joules) : std::nullopt;
    list.push_back({{"id", gpus[i].id},
                    {"name", name_json(gpus[i].name)},
                    {"samples", energy.samples},
                    {"duration_s", known(energy.duration_s)},
                    {"energy_j", joules},
                    {"mean_power_w", mean_w},
                    {"peak_power_w", known(energy.peak_w)},
                    {"long_gaps", energy.long_gaps.count},
                    {"bridged_s", energy.long_gaps.total_s},
                    {"clock_steps", energy.clock_steps.count}});
    table.add({gpus[i].id, gpus[i].name, std::to_string(energy.samples), duration_text(known(energy.duration_s)),
               energy_text(joules), power_text(mean_w), power_text(known(energy.peak_w))});
  }
  if (gpus.size() > 1) table.add({"all", "", "", "", energy_text(total_j)});
  json ? print_json({{"energy_j", total_j}, {"gpus", list}}) : print(table.text());
}

}  // namespace

int energy_command(Arguments& arguments) {
  LogOptions options;
  std::string from, to;
  add_log_options(arguments, options);
  arguments.text("--from", "TIME", from,
                 "Where to start: a timestamp, a time of day, or a time into the log such as 30s");
  arguments.text("--to", "TIME", to, "Where to stop, written in the same way");
  const Words paths = arguments.parse_with_operands("a log, or - for standard input,", 1, 1);

  TextInput input(paths[0]);
  std::optional<LogIntegral> blank;
  std::vector<LogIntegral> integrals;
  const auto gpus = read_power_log(input, options, [&](std::size_t gpu, double t_s, double power_w) {
    if (!blank) {
      // Someone who names a time just before the log began does not mean the next day.
      const double from_s = from.empty() ? -INFINITY : bound_s(from, t_s, t_s - 3600);
      blank.emplace(from_s, to.empty() ? INFINITY : bound_s(to, t_s, std::max(t_s, from_s)));
    }
    if (gpu >= integrals.size()) integrals.resize(gpu + 1, *blank);
    integrals[gpu].add({t_s, power_w});
  });
  std::vector<LogEnergy> energies(gpus.size());
  for (std::size_t i = 0; i < integrals.size(); ++i) energies[i] = integrals[i].finish();
  for (std::size_t i = 0; i < gpus.size(); ++i) report_oddities(gpus[i], energies[i]);
  if (std::ranges::none_of(energies, [](const LogEnergy& energy) { return energy.duration_s > 0; })) {
    throw bad_input("{}: energy needs a sample at two times or more{}", input.name(),
                    from.empty() && to.empty() ? "" : ", between --from and --to");
  }
  print_energies(gpus, energies, arguments.json());
  return 0;
}

}  // namespace wattune
