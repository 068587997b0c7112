#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace wattune::learned {

// The trees in a model file of version 1, which are still used in its predictions of power.
struct BoostedTrees {
  // One entry for each node, with the root first and children after their parent. A leaf has -1 for its children.
  struct Tree {
    std::vector<int> left, right, feature;
    std::vector<float> value;  // a split's threshold, or a leaf's output
  };
  std::vector<Tree> trees;

  double predict(std::span<const float> features) const;

  // Whether `predict` is safe with this many features.
  bool well_formed(std::size_t features) const;
};

}  // namespace wattune::learned
