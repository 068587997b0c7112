#include "predict/learned/boosted_trees.hpp"

#include <cmath>

namespace wattune::learned {

double BoostedTrees::predict(std::span<const float> features) const {
  double sum = 0;
  for (const Tree& tree : trees) {
    int node = 0;
    while (tree.left[node] >= 0)
      node = features[tree.feature[node]] < tree.value[node] ? tree.left[node] : tree.right[node];
    sum += tree.value[node];
  }
  return sum;
}

bool BoostedTrees::well_formed(std::size_t features) const {
  for (const Tree& tree : trees) {
    const auto size = std::ssize(tree.value);
    if (size == 0 || std::ssize(tree.left) != size || std::ssize(tree.right) != size ||
        std::ssize(tree.feature) != size) {
      return false;
    }
    for (int node = 0; node < size; ++node) {
      const auto follows = [&](int child) { return child > node && child < size; };
      const bool splits = follows(tree.left[node]) && follows(tree.right[node]) &&
                          static_cast<std::size_t>(tree.feature[node]) < features;
      if (!std::isfinite(tree.value[node]) || (tree.left[node] >= 0 && !splits)) return false;
    }
  }
  return true;
}

}  // namespace wattune::learned
