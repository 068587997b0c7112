#include "tune/search/parameters/neighbours.hpp"

namespace wattune {
namespace {

constexpr std::uint32_t kMostValuesVisited = 32;
constexpr int kRepairAttempts = 3;

ValueIndices values_to_visit(std::uint32_t own, std::uint32_t count, std::mt19937_64& random) {
  ValueIndices values;
  if (count <= kMostValuesVisited) {
    for (std::uint32_t value = 0; value < count; ++value) {
      if (value != own) values.push_back(value);
    }
    return values;
  }
  for (std::uint32_t reach = 1; reach < count; reach *= 2) {
    const std::uint32_t step = reach + random() % reach;
    if (step <= own) values.push_back(own - step);
    if (own + step < count) values.push_back(own + step);
  }
  return values;
}

}  // namespace

void add_neighbours(const PointIndex& index, std::size_t point, std::mt19937_64& random,
                    std::vector<std::size_t>& points) {
  const std::vector<Parameter>& parameters = index.space().parameters();
  const auto own = index.space().indices(point);
  ValueIndices varying, changed(own.begin(), own.end());
  for (std::uint32_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].values.size() > 1) varying.push_back(i);
  }
  for (const std::uint32_t i : varying) {
    for (const std::uint32_t value : values_to_visit(own[i], parameters[i].values.size(), random)) {
      changed[i] = value;
      auto found = index.find(changed);
      for (int attempt = 0; !found && attempt < kRepairAttempts; ++attempt) {
        const std::uint32_t other = varying[random() % varying.size()];
        if (other == i) continue;
        changed[other] = random() % parameters[other].values.size();
        found = index.find(changed);
        changed[other] = own[other];
      }
      if (found) points.push_back(*found);
    }
    changed[i] = own[i];
  }
}

std::vector<std::size_t> adjacent_points(const PointIndex& index, std::size_t point) {
  const auto own = index.space().indices(point);
  std::vector<std::size_t> points;
  for (std::size_t i = 0; i < own.size(); ++i) {
    const auto add = [&](std::uint32_t value) {
      ValueIndices changed(own.begin(), own.end());
      changed[i] = value;
      if (const auto found = index.find(changed)) points.push_back(*found);
    };
    const auto& sorted = index.sorted_values(i);
    const auto place = sorted.find(index.space().parameters()[i].values[own[i]]);
    if (place != sorted.begin()) add(std::prev(place)->second);
    if (std::next(place) != sorted.end()) add(std::next(place)->second);
  }
  return points;
}

}  // namespace wattune
