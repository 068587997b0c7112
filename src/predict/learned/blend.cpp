#include "predict/learned/blend.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/statistics.hpp"

namespace wattune::learned {
namespace {

using enum Expert::Method;
using enum Likeness;

constexpr std::size_t kMostTrials = 48;
constexpr double kCoverage = 0.9;
constexpr double kSharpness = 5;  // an expert with 15% more error gets half the weight

constexpr std::size_t kWithoutAnalytical = 4;
constexpr std::array<Expert, 8> kTimeExperts{{
    {&Example::time, robust_process, bottleneck, 2, 0.02},
    {&Example::time, robust_process, bottleneck, 2, 0.02, 1},
    {&Example::time, Expert::Method::median_residual, overall},
    {&Example::time, Expert::Method::median_residual, bottleneck},
    {&Example::time, robust_process, bottleneck, 2, 0.02, 0, 1},
    {&Example::time, robust_process, bottleneck, 2, 0.02, 0.5, 0.5},
    {&Example::time, robust_process, overall, 2, 0.02, 0, 0.5},
    {&Example::time, Expert::Method::median_residual, overall, 0, 0, 0, 1},
}};

// Power sensors differ much in their noise, so the experts span a range of it.
constexpr std::array<Expert, 3> kPowerExperts{{
    {&Example::power, process, power_draw, 3, 0.015, 0, 0, 1},
    {&Example::power, process, power_draw, 5, 0.03},
    {&Example::power, process, power_draw, 5, 0.15},
}};

// One training workload, predicted from the others by each expert.
struct Trial {
  const Example* example;
  std::vector<LogRatios> predictions;
};

LogRatios weighted_sum(std::span<const LogRatios> curves, std::span<const double> weights) {
  LogRatios sum(curves.front().size());
  for (std::size_t i = 0; i < curves.size(); ++i) {
    for (std::size_t setting = 0; setting < sum.size(); ++setting) sum[setting] += weights[i] * curves[i][setting];
  }
  return sum;
}

std::vector<double> weights_from(std::span<const Trial> trials, std::span<const Expert> experts) {
  std::vector<double> weights;
  for (std::size_t i = 0; i < experts.size(); ++i) {
    double error = 1e-6;
    for (const auto& [example, predictions] : trials) {
      const LogRatios& truth = example->*experts[i].target;
      for (std::size_t setting = 0; setting < truth.size(); ++setting) {
        if (example->measured[setting]) error += std::abs(predictions[i][setting] - truth[setting]);
      }
    }
    weights.push_back(std::pow(error, -kSharpness));
  }
  const double total = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= total;
  return weights;
}

// Each setting's usual error, stretched by one factor until enough of the trials' errors fall inside.
LogRatios half_widths_from(std::span<const Trial> trials, std::span<const double> weights, const TrainingSet& set,
                           LogRatios Example::*target) {
  std::vector<std::vector<double>> errors(set.settings.size());
  for (const auto& [example, predictions] : trials) {
    const LogRatios blended = weighted_sum(predictions, weights);
    for (std::size_t setting = 0; setting < errors.size(); ++setting) {
      if (example->measured[setting])
        errors[setting].push_back(std::abs(blended[setting] - (example->*target)[setting]));
    }
  }
  LogRatios widths;
  std::vector<double> relative_errors;
  for (std::size_t setting = 0; setting < errors.size(); ++setting) {
    // Counts as one more error, so that few workloads give wide intervals.
    const auto [core, memory, limit] = set.knobs(setting);
    const double doubt = 0.01 + 0.3 * std::hypot(std::log(core), std::log(memory), std::log(limit));
    widths.push_back(std::reduce(errors[setting].begin(), errors[setting].end(), doubt) / (errors[setting].size() + 1));
    for (const double error : errors[setting]) relative_errors.push_back(error / widths.back());
  }
  // A new workload is one more than were tried, and the weights have seen these.
  const double level = std::min(1.0, kCoverage * (trials.size() + 1) / std::max<double>(1, trials.size()));
  const double stretch = trials.empty() ? 3 : std::max(1.0, quantile(std::move(relative_errors), level));
  for (double& width : widths) width = std::min(width * stretch, kLargestLogRatio);
  return widths;
}

}  // namespace

std::span<const Expert> experts_of(Panel panel) {
  if (panel == Panel::power) return kPowerExperts;
  return std::span(kTimeExperts).first(panel == Panel::time ? kWithoutAnalytical : kTimeExperts.size());
}

Blend Blend::fit(Panel panel, const TrainingSet& set) {
  const std::span<const Expert> experts = experts_of(panel);
  const std::size_t count = set.examples.size();
  std::vector<Trial> trials(count > 1 ? std::min(count, kMostTrials) : 0);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const Example& example = set.examples[i * count / trials.size()];
    trials[i].example = &example;
    for (const Expert& expert : experts)
      trials[i].predictions.push_back(expert.predict(set, example.profile, &example));
  }
  Blend blend{weights_from(trials, experts)};
  blend.half_widths = half_widths_from(trials, blend.weights, set, experts.front().target);
  return blend;
}

LogRatios Blend::predict(Panel panel, const TrainingSet& set, const Profile& profile) const {
  std::vector<LogRatios> predictions;
  for (const Expert& expert : experts_of(panel)) predictions.push_back(expert.predict(set, profile, nullptr));
  return weighted_sum(predictions, weights);
}

}  // namespace wattune::learned
