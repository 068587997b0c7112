#include "tune/search/parameters/point_index.hpp"

#include <algorithm>
#include <boost/iterator/counting_iterator.hpp>
#include <numeric>

namespace wattune {

// clang 14 cannot compile the standard library's iota_view.
using CountingPlace = boost::counting_iterator<std::size_t>;

PointIndex::PointIndex(const Space& space) : space_(space) {
  for (const Parameter& parameter : space.parameters()) {
    auto& sorted = values_.emplace_back();
    for (std::uint32_t i = 0; i < parameter.values.size(); ++i) sorted.emplace(parameter.values[i], i);
  }
  const auto before = [&](std::size_t a, std::size_t b) {
    return std::ranges::lexicographical_compare(space.indices(a), space.indices(b));
  };
  if (std::is_sorted(CountingPlace(0), CountingPlace(space.size()), before)) return;
  order_.resize(space.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, before);
}

std::optional<std::size_t> PointIndex::find(std::span<const std::uint32_t> indices) const {
  const auto point_at = [&](std::size_t place) -> std::size_t { return order_.empty() ? place : order_[place]; };
  const CountingPlace end(space_.size());
  const auto found = std::partition_point(CountingPlace(0), end, [&](std::size_t place) {
    return std::ranges::lexicographical_compare(space_.indices(point_at(place)), indices);
  });
  if (found == end || !std::ranges::equal(space_.indices(point_at(*found)), indices)) return std::nullopt;
  return point_at(*found);
}

std::optional<std::size_t> PointIndex::find(const Setting& setting) const {
  if (setting.size() != values_.size()) return std::nullopt;
  ValueIndices indices;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    const auto named = setting.find(space_.parameters()[i].name);
    if (named == setting.end() || !values_[i].contains(named->second)) return std::nullopt;
    indices.push_back(values_[i].at(named->second));
  }
  return find(indices);
}

}  // namespace wattune
