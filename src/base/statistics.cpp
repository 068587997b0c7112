#include "base/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

namespace wattune {

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double stddev(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

double quantile(std::vector<double> values, double probability) {
  std::sort(values.begin(), values.end());
  const double position = probability * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], position - std::floor(position));
}

double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

double interval_of_mean(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  return student_t_quantile(0.975, count - 1) * stddev(values) / std::sqrt(count);
}

double student_t_quantile(double probability, double degrees_of_freedom) {
  return boost::math::quantile(boost::math::students_t(degrees_of_freedom), probability);
}

double uniform_from(std::mt19937_64& random) { return std::ldexp((random() >> 11) + 1, -53); }

// Box and Muller's method.
double gaussian_from(std::mt19937_64& random) {
  const double radius = std::sqrt(-2 * std::log(uniform_from(random)));
  return radius * std::cos(2 * std::numbers::pi * uniform_from(random));
}

}  // namespace wattune
