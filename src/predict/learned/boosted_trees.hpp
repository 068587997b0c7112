#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace wattune::learned {

// Trees trained by XGBoost. They are kept as plain arrays, which can be checked on loading: XGBoost's own loader
// trusts the indices in a file.
struct BoostedTrees {
  // One entry for each node, with the root first and children after their parent. A leaf has -1 for its children.
  struct Tree {
    std::vector<int> left, right, feature;
    std::vector<float> value;  // a split's threshold, or a leaf's output
  };
  std::vector<Tree> trees;

  // `rows` holds the features of each target in turn.
  static BoostedTrees fit(std::span<const float> rows, std::span<const float> targets);
  double predict(std::span<const float> features) const;

  // Whether `predict` is safe with this many features.
  bool well_formed(std::size_t features) const;
};

}  // namespace wattune::learned
