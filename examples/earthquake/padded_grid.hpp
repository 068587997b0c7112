// The layout that the fused back ends share.
#pragma once

#include <cstddef>

#include "backend.hpp"

namespace earthquake {

// Rows are aligned and surrounded by zeros, which never topple, so that a kernel needs no test for the edge.
// A stored cell already includes the next step's drive, which saves adding it to each neighbour.
struct PaddedGrid {
  PaddedGrid(int cells_per_side, int alignment)
      : side(cells_per_side), pitch(((side + alignment - 1) / alignment + 1) * alignment), origin(pitch + alignment) {}

  [[nodiscard]] std::size_t floats() const { return origin + (side + 1) * pitch; }
  [[nodiscard]] std::size_t bytes() const { return floats() * sizeof(float); }

  void fill(float* zeroed, const Options& options) const {
    InitialCells initial(options);
    for (int row = 0; row < side; ++row) {
      for (int column = 0; column < side; ++column) zeroed[origin + row * pitch + column] = initial.next() + kDrive;
    }
  }

  int side;
  std::ptrdiff_t pitch, origin;
};

}  // namespace earthquake
