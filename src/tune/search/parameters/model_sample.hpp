#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace wattune {

// The positions of at most `most` merits, best first: half are the very best, and half are spread over the rest.
// This bounds a model's size however many trials there are.
inline std::vector<std::size_t> model_sample(const std::vector<double>& merits, std::size_t most) {
  std::vector<std::size_t> order(merits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return merits[i]; });
  if (order.size() <= most) return order;
  const std::size_t best = most / 2;
  for (std::size_t i = best; i < most; ++i) order[i] = order[best + (i - best) * (order.size() - best) / (most - best)];
  order.resize(most);
  return order;
}

}  // namespace wattune
