#pragma once

#include <random>
#include <span>
#include <vector>

namespace wattune {

// All of these need at least one value, and `stddev` two.
double mean(std::span<const double> values);
double stddev(std::span<const double> values);
double quantile(std::vector<double> values, double probability);
double median(std::vector<double> values);

// The half-width of the mean's 95% interval, from at least two values.
double interval_of_mean(std::span<const double> values);

double student_t_quantile(double probability, double degrees_of_freedom);

// These give the same numbers with every standard library, which its own distributions do not. The uniform one is above
// 0 and at most 1.
double uniform_from(std::mt19937_64& random);
double gaussian_from(std::mt19937_64& random);

}  // namespace wattune
