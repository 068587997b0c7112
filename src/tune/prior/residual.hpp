#pragma once

#include <span>
#include <vector>

#include "tune/prior/curve.hpp"
#include "tune/prior/normal.hpp"

namespace wattune {

// A measured logarithm of the ratio to the default, at another point.
struct Sample {
  std::size_t point = 0;
  double value = 0;
  double variance = 0;  // from run-to-run noise
};

struct Samples {
  std::vector<Sample> list;
  double default_variance = 0;  // the default's own noise, which shifts them all alike
};

// How far a real curve strays from an ideal one, as deviations of the logarithm.
struct Texture {
  double smooth = 0;  // shared by nearby settings
  double rough = 0;   // particular to one setting, and the same in every run there
};

// A Gaussian process for what a curve leaves unexplained. It is factored once and then serves any number of curves.
class Residual {
 public:
  Residual(const Grid& grid, Texture texture, Samples samples);

  // Of the samples, if `curve` is the ideal one; up to a constant.
  double log_likelihood(std::span<const float> curve) const;

  // The curve at a point, bent towards the samples.
  Normal predict(std::span<const float> curve, std::size_t point) const;

 private:
  double misfit(std::span<const float> curve, std::size_t sample) const;

  std::vector<Sample> samples_;
  std::vector<double> precision_;  // samples x samples
  std::vector<double> gain_;       // samples for each point
  std::vector<double> deviation_;  // for each point
  double log_determinant_ = 0;
};

}  // namespace wattune
