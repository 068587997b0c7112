#include "profile/profile_report.hpp"

#include <algorithm>
#include <cmath>

#include "base/json.hpp"
#include "base/units.hpp"
#include "profile/sensor_text.hpp"
#include "text/text_table.hpp"

namespace wattune {
namespace {

constexpr int kChartWidth = 68, kChartHeight = 12;

// The mean of the bins that a column of the chart covers.
ProfilePoint chart_column(const std::vector<ProfilePoint>& points, std::size_t column) {
  const std::size_t first = column * points.size() / kChartWidth;
  const std::size_t count = std::max<std::size_t>(1, (column + 1) * points.size() / kChartWidth - first);
  ProfilePoint mean;
  for (std::size_t i = first; i < first + count; ++i) {
    for (const auto field : {&ProfilePoint::power_w, &ProfilePoint::low_w, &ProfilePoint::high_w})
      mean.*field += points[i].*field / static_cast<double>(count);
  }
  return mean;
}

std::string terminal_chart(const PowerProfile& profile) {
  const double top_w = std::max(1.0, std::ranges::max(profile.points, {}, &ProfilePoint::high_w).high_w);
  const auto row_of_power = [&](double watts) { return std::lround(watts / top_w * kChartHeight); };
  std::string text;
  for (int row = kChartHeight; row >= 0; --row) {
    std::string line = row % 3 == 0 ? fmt::format("{:6.0f} W ┤", top_w * row / kChartHeight) : "         │";
    for (std::size_t column = 0; column < kChartWidth; ++column) {
      const ProfilePoint point = chart_column(profile.points, column);
      const bool in_band = row >= row_of_power(point.low_w) && row <= row_of_power(point.high_w);
      line += row == row_of_power(point.power_w) ? "━" : in_band ? "░" : " ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text + fmt::format("          0{:>{}}\n\n", duration_text(profile.run_s), kChartWidth - 1);
}

}  // namespace

std::string profile_text(const PowerProfile& profile) {
  std::string text = profile.points.empty()
                         ? fmt::format("The shape cannot be resolved: {}\n\n", profile.why_unresolved)
                         : terminal_chart(profile);
  text += fmt::format("Energy per run  {}\n", energy_text(profile.energy_j, profile.energy_error_j));
  text += fmt::format("Runs            {} of {}{}\n", profile.runs, duration_text(profile.run_s),
                      profile.runs_set_aside > 0
                          ? fmt::format("; {} more were set aside for their length", profile.runs_set_aside)
                          : "");
  text += fmt::format("Idle, peak      {}, {}\n", power_text(profile.idle_w), power_text(profile.peak_w));
  text += fmt::format("Sensor          {}; {}\n", timing_text(profile.sensor), counted(profile.updates, "update"));
  if (profile.resolution_s)
    text += fmt::format("Resolution      {}; ░ and ± are 95% intervals\n", duration_text(profile.resolution_s));
  if (profile.phases.empty()) return text;
  TextTable table({"phase", "start>", "length>", "energy>"});
  for (const PhaseEnergy& phase : profile.phases) {
    table.add({phase.name, duration_text(phase.start_s), duration_text(phase.end_s - phase.start_s),
               energy_text(phase.energy_j, phase.energy_error_j)});
  }
  return text + "\n" + table.text();
}

std::string profile_csv(const PowerProfile& profile) {
  std::string text = "t_s,power_w,low_w,high_w\n";
  for (const auto& [t_s, power_w, low_w, high_w] : profile.points)
    text += fmt::format("{:.9g},{:.2f},{:.2f},{:.2f}\n", t_s, power_w, low_w, high_w);
  return text;
}

std::string profile_trace(const PowerProfile& profile) {
  Json events = Json::array();
  const auto add_slice = [&](const std::string& name, double start_s, double end_s, std::optional<double> joules) {
    events.push_back({{"name", name},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", start_s * 1e6},
                      {"dur", (end_s - start_s) * 1e6},
                      {"args", {{"energy_j", joules}}}});
  };
  add_slice(profile.workload, 0, profile.run_s, profile.energy_j);
  for (const PhaseEnergy& phase : profile.phases) add_slice(phase.name, phase.start_s, phase.end_s, phase.energy_j);
  // A counter keeps its value from each event on, so an event stands at its bin's start.
  double bin_start_s = 0;
  for (const auto& [t_s, power_w, low_w, high_w] : profile.points) {
    events.push_back({{"name", "GPU"},
                      {"ph", "C"},
                      {"pid", 1},
                      {"ts", bin_start_s * 1e6},
                      {"args", {{"power_w", power_w}, {"low_w", low_w}, {"high_w", high_w}}}});
    bin_start_s = 2 * t_s - bin_start_s;
  }
  return json_text({{"traceEvents", events}, {"displayTimeUnit", "ms"}}) + "\n";
}

}  // namespace wattune
