// How OpenCL and CUDA lay out their buffers and launch kernels.cl.
#pragma once

#include <algorithm>
#include <vector>

#include "host.hpp"
#include "padded_grid.hpp"

namespace earthquake {

constexpr int kGroupSize = 128;
constexpr float kSumScale = 0x1p24F;

// The host's view of a Tally.
struct DeviceTotals {
  std::uint64_t count, scaled_sum;
  [[nodiscard]] Totals unscaled() const { return {count, static_cast<double>(scaled_sum) / kSumScale}; }
};

struct DevicePlan {
  explicit DevicePlan(int side)
      : grid(side, 32),                             // a warp reads whole lines of 128 bytes
        strip_rows(std::clamp(side / 256, 2, 16)),  // short strips give a small grid enough threads
        groups(((side + 3) / 4 * ((side + strip_rows - 1) / strip_rows) + kGroupSize - 1) / kGroupSize) {}

  [[nodiscard]] std::size_t partial_bytes() const { return kTallyBytes * groups; }
  [[nodiscard]] std::size_t bytes() const { return 2 * grid.bytes() + partial_bytes() + kTallyBytes; }

  [[nodiscard]] std::vector<float> initial_cells(const Options& options) const {
    require_host_memory(grid.bytes());
    std::vector<float> cells(grid.floats());
    grid.fill(cells.data(), options);
    return cells;
  }

  static constexpr std::size_t kTallyBytes = kMaxBatch * sizeof(DeviceTotals);
  PaddedGrid grid;
  int strip_rows, groups;
};

}  // namespace earthquake
