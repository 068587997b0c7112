// One fused step of one row of a PaddedGrid, for each instruction set.
#pragma once

#include <cstdint>

namespace earthquake {

constexpr int kMaxLanes = 16;

// Totals stay spread over lanes until a band is done, because adding across a vector is slow.
struct alignas(64) LaneTotals {
  double sums[kMaxLanes];
  std::int32_t counts[kMaxLanes];
};

using RowKernel = void(const float* above, const float* row, const float* below, float* out, int side,
                       LaneTotals& totals);

RowKernel step_row_baseline, step_row_avx2, step_row_avx512;

}  // namespace earthquake
