#include "tune/prior/posterior.hpp"

#include <algorithm>
#include <array>

namespace wattune {
namespace {

struct JobTexture {
  Texture time, power;
  double probability;
};

// From a kernel that follows the physics closely to a job whose time jumps about. The evidence decides among them.
constexpr std::array<JobTexture, 4> kTextures{{
    {{0.01, 0.003}, {0.035, 0.005}, 0.45},
    {{0.015, 0.006}, {0.05, 0.012}, 0.35},
    {{0.03, 0.02}, {0.05, 0.025}, 0.15},
    {{0.08, 0.07}, {0.08, 0.04}, 0.05},
}};

constexpr double kRepresentatives = 192;

}  // namespace

Posterior::Posterior(const Grid& grid, std::span<const Curve> curves, const Evidence& evidence) {
  for (std::size_t texture = 0; texture < kTextures.size(); ++texture) {
    const Residual& time = time_.emplace_back(grid, kTextures[texture].time, evidence.time);
    const Residual& power = power_.emplace_back(grid, kTextures[texture].power, evidence.power);
    for (const Curve& curve : curves) {
      double log_weight = std::log(curve.weight * kTextures[texture].probability) +
                          time.log_likelihood(curve.log_time) + power.log_likelihood(curve.log_power);
      for (const Sample& bound : evidence.time_at_least) {
        log_weight += std::log(1 + 1e-9 - chance_below(time.predict(curve.log_time, bound.point), bound.value));
      }
      components_.push_back({&curve, texture, log_weight});
    }
  }
  const double likeliest = std::ranges::max(components_, {}, &Component::weight).weight;
  for (Component& component : components_) component.weight = std::exp(component.weight - likeliest);
  keep_representatives();
}

// Systematic resampling, which bounds the cost of a prediction however many curves the prior has.
void Posterior::keep_representatives() {
  double total = 0;
  for (const Component& component : components_) total += component.weight;
  double position = 0.5;
  for (Component& component : components_) {
    const double next = position + component.weight / total * kRepresentatives;
    component.weight = (std::floor(next) - std::floor(position)) / kRepresentatives;
    position = next;
  }
  std::erase_if(components_, [](const Component& component) { return component.weight == 0; });
}

std::vector<Outcome> Posterior::outcomes(std::size_t point) const {
  std::vector<Outcome> result;
  result.reserve(components_.size());
  for (const auto& [curve, texture, weight] : components_) {
    result.push_back(
        {weight, time_[texture].predict(curve->log_time, point), power_[texture].predict(curve->log_power, point)});
  }
  return result;
}

}  // namespace wattune
