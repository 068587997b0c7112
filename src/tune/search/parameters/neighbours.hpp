#pragma once

#include <random>

#include "tune/search/parameters/point_index.hpp"

namespace wattune {

// Adds points that differ from this one in a single parameter, or in two where a constraint forbids the first change
// alone. Of a parameter with many values, it takes some near and some far.
void add_neighbours(const PointIndex& index, std::size_t point, std::mt19937_64& random,
                    std::vector<std::size_t>& points);

// The points that have the next higher or next lower value of one parameter.
std::vector<std::size_t> adjacent_points(const PointIndex& index, std::size_t point);

}  // namespace wattune
