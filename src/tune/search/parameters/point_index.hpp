#pragma once

#include <map>
#include <optional>
#include <vector>

#include "space/space.hpp"

namespace wattune {

// For each parameter, the index of a value.
using ValueIndices = std::vector<std::uint32_t>;

// Finds a space's points by their values. The space outlives it.
class PointIndex {
 public:
  explicit PointIndex(const Space& space);

  const Space& space() const { return space_; }
  const std::map<Value, std::uint32_t>& sorted_values(std::size_t parameter) const { return values_[parameter]; }

  std::optional<std::size_t> find(std::span<const std::uint32_t> indices) const;
  std::optional<std::size_t> find(const Setting& setting) const;

 private:
  const Space& space_;
  std::vector<std::map<Value, std::uint32_t>> values_;
  std::vector<std::uint32_t> order_;  // empty where the space is sorted already, as large ones are
};

}  // namespace wattune
