#pragma once

#include <span>
#include <vector>

#include "tune/prior/residual.hpp"

namespace wattune {

struct Evidence {
  Samples time;
  Samples power;
  std::vector<Sample> time_at_least;  // runs that were stopped
};

// One curve's account of one point, in logarithms of the ratio to the default.
struct Outcome {
  double probability = 0;
  Normal time;
  Normal power;
};

// The prior's curves, each bent towards the evidence and weighted by how little bending that took.
// Unlike one Gaussian fitted to them all, a mixture keeps the kink where a job turns from memory-bound to core-bound.
class Posterior {
 public:
  // `curves` must outlive this.
  Posterior(const Grid& grid, std::span<const Curve> curves, const Evidence& evidence);

  // The probabilities add up to 1.
  std::vector<Outcome> outcomes(std::size_t point) const;

 private:
  struct Component {
    const Curve* curve;
    std::size_t texture;
    double weight;
  };

  void keep_representatives();

  std::vector<Residual> time_, power_;  // one for each texture
  std::vector<Component> components_;
};

}  // namespace wattune
