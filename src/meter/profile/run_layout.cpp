#include "meter/profile/run_layout.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/statistics.hpp"

namespace wattune {
namespace {

constexpr double kLargestStretch = 0.25;
constexpr double kLaunchJitterS = 0.001;

std::vector<std::string> phase_names(const MarkedRun& run) {
  std::vector<std::string> names;
  for (const PhaseMark& phase : run.phases) names.push_back(phase.name);
  return names;
}

std::vector<AlignedRun> sort_out_by_length(std::span<const MarkedRun> runs) {
  std::vector<double> lengths;
  for (const MarkedRun& run : runs) lengths.push_back(run.end_s - run.start_s);
  std::ranges::sort(lengths);
  const double usual_s = lengths[lengths.size() / 2];
  std::vector<double> distances;
  for (const double length_s : lengths) distances.push_back(std::abs(length_s - usual_s));
  // Where lengths vary widely as a rule, leaving the extremes out would bias the mean energy.
  const double allowed_s = std::max(kLargestStretch * usual_s + kLaunchJitterS, 4 * median(distances));
  std::vector<AlignedRun> sorted;
  for (const MarkedRun& run : runs)
    sorted.push_back({run.start_s, run.end_s, std::abs(run.end_s - run.start_s - usual_s) > allowed_s});
  return sorted;
}

std::vector<double> knots_of(const MarkedRun& run) {
  std::vector<double> knots_s{run.start_s};
  for (const PhaseMark& phase : run.phases)
    knots_s.push_back(std::min(std::max(knots_s.back(), phase.start_s), run.end_s));
  knots_s.push_back(run.end_s);
  return knots_s;
}

}  // namespace

RunLayout align_runs(std::span<const MarkedRun> runs) {
  RunLayout layout{sort_out_by_length(runs)};
  std::map<std::vector<std::string>, std::size_t> sequences;
  for (std::size_t i = 0; i < runs.size(); ++i)
    if (!layout.runs[i].set_aside) ++sequences[phase_names(runs[i])];
  const auto& [names, count] = *std::ranges::max_element(sequences, {}, [](const auto& entry) { return entry.second; });

  layout.knots_s.assign(names.size() + 2, 0);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    AlignedRun& run = layout.runs[i];
    run.set_aside = run.set_aside || phase_names(runs[i]) != names;
    layout.set_aside += run.set_aside;
    if (run.set_aside) continue;
    run.knots_s = knots_of(runs[i]);
    for (std::size_t k = 0; k < run.knots_s.size(); ++k) layout.knots_s[k] += (run.knots_s[k] - run.start_s) / count;
  }
  for (std::size_t k = 0; k < names.size(); ++k)
    layout.phases.push_back({names[k], layout.knots_s[k + 1], layout.knots_s[k + 2]});
  return layout;
}

}  // namespace wattune
