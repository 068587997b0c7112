#include "profile/run_layout.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/statistics.hpp"

namespace wattune {
namespace {

constexpr double kLargestStretch = 0.25, kLargestSteadyStretch = 0.02;
constexpr double kLaunchJitterS = 0.001;

std::vector<std::string> phase_names(const MarkedRun& run) {
  std::vector<std::string> names;
  for (const PhaseMark& phase : run.phases) names.push_back(phase.name);
  return names;
}

struct UsualLength {
  double middle_s = 0, spread_s = 0;

  explicit UsualLength(std::vector<double> lengths) {
    std::ranges::sort(lengths);
    middle_s = lengths[lengths.size() / 2];
    for (double& length_s : lengths) length_s = std::abs(length_s - middle_s);
    spread_s = median(lengths);
  }

  // Where lengths vary widely as a rule, leaving the extremes out would bias the mean energy.
  bool admits(double length_s, double stretch_s) const {
    return std::abs(length_s - middle_s) <= std::max(stretch_s + kLaunchJitterS, 4 * spread_s);
  }
};

std::vector<AlignedRun> sort_out_by_length(std::span<const MarkedRun> runs) {
  std::vector<double> lengths;
  for (const MarkedRun& run : runs) lengths.push_back(run.end_s - run.start_s);
  const UsualLength usual(lengths);
  std::vector<AlignedRun> sorted;
  for (const MarkedRun& run : runs)
    sorted.push_back(
        {run.start_s, run.end_s, !usual.admits(run.end_s - run.start_s, kLargestStretch * usual.middle_s)});
  return sorted;
}

std::vector<double> knots_of(const MarkedRun& run) {
  std::vector<double> knots_s{run.start_s};
  for (const PhaseMark& phase : run.phases)
    knots_s.push_back(std::min(std::max(knots_s.back(), phase.start_s), run.end_s));
  knots_s.push_back(run.end_s);
  return knots_s;
}

void average_knots(RunLayout& layout) {
  layout.set_aside = std::ranges::count_if(layout.runs, &AlignedRun::set_aside);
  const double count = layout.runs.size() - layout.set_aside;
  std::ranges::fill(layout.knots_s, 0);
  for (const AlignedRun& run : layout.runs)
    for (std::size_t k = 0; !run.set_aside && k < run.knots_s.size(); ++k)
      layout.knots_s[k] += (run.knots_s[k] - run.start_s) / count;
  for (std::size_t k = 0; k < layout.phases.size(); ++k)
    layout.phases[k].start_s = layout.knots_s[k + 1], layout.phases[k].end_s = layout.knots_s[k + 2];
}

}  // namespace

RunLayout align_runs(std::span<const MarkedRun> runs) {
  RunLayout layout{sort_out_by_length(runs)};
  std::map<std::vector<std::string>, std::size_t> sequences;
  for (std::size_t i = 0; i < runs.size(); ++i)
    if (!layout.runs[i].set_aside) ++sequences[phase_names(runs[i])];
  const auto& names = std::ranges::max_element(sequences, {}, [](const auto& entry) { return entry.second; })->first;

  for (std::size_t i = 0; i < runs.size(); ++i) {
    AlignedRun& run = layout.runs[i];
    run.set_aside = run.set_aside || phase_names(runs[i]) != names;
    if (!run.set_aside) run.knots_s = knots_of(runs[i]);
  }
  layout.knots_s.resize(names.size() + 2);
  for (const std::string& name : names) layout.phases.push_back({name});
  average_knots(layout);
  return layout;
}

RunLayout without_stalled_runs(const RunLayout& layout) {
  RunLayout steady = layout;
  for (std::size_t k = 1; k < layout.knots_s.size(); ++k) {
    const auto length_s = [&](const AlignedRun& run) { return run.knots_s[k] - run.knots_s[k - 1]; };
    std::vector<double> lengths;
    for (const AlignedRun& run : layout.runs)
      if (!run.set_aside) lengths.push_back(length_s(run));
    const UsualLength usual(lengths);
    for (AlignedRun& run : steady.runs)
      run.set_aside = run.set_aside || !usual.admits(length_s(run), kLargestSteadyStretch * layout.run_s());
  }
  if (std::ranges::all_of(steady.runs, &AlignedRun::set_aside)) return layout;
  average_knots(steady);
  return steady;
}

}  // namespace wattune
