// One fused step of one row of a PaddedGrid, for each instruction set.
#pragma once

#include <cstdint>

namespace earthquake {

constexpr int kMaxLanes = 16;

// Totals stay spread over lanes until a band is done, because adding across a vector is slow.
struct alignas(64) LaneTotals {
  double sums[kMaxLanes / 2];
  std::int32_t counts[kMaxLanes];
};

// A row is cut into at most 64 chunks, with a bit for each that may hold a toppling cell.
using ChunkMask = std::uint64_t;

// `toppling` is the union of the three input rows' masks. Returns the mask of `out`.
using RowKernel = ChunkMask(const float* above, const float* row, const float* below, ChunkMask toppling, float* out,
                            int side, LaneTotals& totals);

RowKernel step_row_baseline, step_row_avx2, step_row_avx512;

}  // namespace earthquake
