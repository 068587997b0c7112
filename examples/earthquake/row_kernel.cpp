// Compiled once for each instruction set. It calls no inline function of a header, because the linker could hand that
// copy, with its wider instructions, to the rest of the program.
#include "row_kernel.hpp"

#if LANES > 4
#include <immintrin.h>
#endif

#include "backend.hpp"

namespace earthquake {
namespace {

// clang heeds a lower alignment only beside the name.
using Floats [[gnu::aligned(4)]] = float __attribute__((vector_size(4 * LANES)));
using Ints [[gnu::aligned(4)]] = std::int32_t __attribute__((vector_size(4 * LANES)));
using Doubles [[gnu::aligned(8)]] = double __attribute__((vector_size(4 * LANES)));

constexpr int kMinChunkCells = 128;
constexpr int kFloatSumCells = 64 * LANES;  // a longer sum in single precision would disturb the mean
constexpr std::int32_t kLaneNumbers[kMaxLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

Floats load(const float* from) { return *reinterpret_cast<const Floats*>(from); }
void store(float* to, Floats cells) { *reinterpret_cast<Floats*>(to) = cells; }
Floats larger(Floats a, Floats b) { return a > b ? a : b; }

bool any_toppling(Floats cells) {
#if LANES == 16
  return _mm512_cmp_ps_mask(cells, Floats{} + kThreshold, _CMP_GT_OQ) != 0;
#elif LANES == 8
  return _mm256_movemask_ps(reinterpret_cast<Floats>(cells > kThreshold)) != 0;
#else
  using Halves = std::uint64_t __attribute__((vector_size(16)));
  const auto halves = reinterpret_cast<Halves>(cells > kThreshold);
  return (halves[0] | halves[1]) != 0;
#endif
}

// AVX-512 has a masked addition. Elsewhere, masking the amount is cheaper than a blend.
Floats add_where_toppling(Floats value, float amount, Floats tested) {
  if constexpr (LANES == 16) return tested > kThreshold ? value + amount : value;
  return value + (tested > kThreshold ? Floats{} + amount : Floats{});
}

Ints count_toppling(Ints counts, Floats tested) {
  if constexpr (LANES == 16) return tested > kThreshold ? counts + 1 : counts;
  return counts - (tested > kThreshold);
}

struct Chunk {
  Floats sums{}, highest{};
};

// Topplings are rare, and away from them a step only drives the cells. Four vectors at a time hide the latencies.
Chunk step_quiet_chunk(const float* row, float* out, long begin, long end) {
  Chunk chunk;
  for (long at = begin; at < end; at += 4L * LANES) {
    Floats cells[4];
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) {
      cells[part] = load(row + at + part * LANES);
      store(out + at + part * LANES, cells[part] + kDrive);
    }
    chunk.sums += (cells[0] + cells[1]) + (cells[2] + cells[3]);
    chunk.highest = larger(chunk.highest, larger(larger(cells[0], cells[1]), larger(cells[2], cells[3])));
  }
  return chunk;
}

Chunk step_any_chunk(const float* above, const float* row, const float* below, float* out, long begin, long end,
                     LaneTotals& totals) {
  Chunk chunk;
  Ints counts = *reinterpret_cast<Ints*>(totals.counts);
  for (long at = begin; at < end; at += LANES) {
    Floats cells = load(row + at);
    counts = count_toppling(counts, cells);
    cells = add_where_toppling(cells, 1, load(row + at - 1));
    cells = add_where_toppling(cells, 1, load(row + at + 1));
    cells = add_where_toppling(cells, 1, load(above + at));
    cells = add_where_toppling(cells, 1, load(below + at));
    cells = add_where_toppling(cells, -kThreshold, cells);
    if (at + LANES > end) {
      cells = *reinterpret_cast<const Ints*>(kLaneNumbers) < static_cast<int>(end - at) ? cells : Floats{};
    }
    store(out + at, cells + kDrive);
    chunk.sums += cells;
    chunk.highest = larger(chunk.highest, cells);
  }
  *reinterpret_cast<Ints*>(totals.counts) = counts;
  return chunk;
}

// Folded first, so that the doubles fit one register.
void add_sums(Floats sums, LaneTotals& totals) {
  using HalfFloats = float __attribute__((vector_size(2 * LANES)));
  HalfFloats halves[2];
  __builtin_memcpy(halves, &sums, sizeof sums);
  *reinterpret_cast<Doubles*>(totals.sums) += __builtin_convertvector(halves[0] + halves[1], Doubles);
}

}  // namespace

ChunkMask ROW_KERNEL(const float* above, const float* row, const float* below, ChunkMask toppling, float* out, int side,
                     LaneTotals& totals) {
  const long chunk_cells = kMinChunkCells * (1 + (side - 1) / (64 * kMinChunkCells));
  const ChunkMask disturbed = toppling | toppling << 1 | toppling >> 1;
  ChunkMask will_topple = 0, bit = 1;
  for (long begin = 0; begin < side;) {
    Floats sums{};
    for (const long limit = begin + kFloatSumCells; begin < limit && begin < side; begin += chunk_cells, bit <<= 1) {
      const long end = begin + chunk_cells;
      const Chunk chunk = end > side || (disturbed & bit) != 0
                              ? step_any_chunk(above, row, below, out, begin, end > side ? side : end, totals)
                              : step_quiet_chunk(row, out, begin, end);
      sums += chunk.sums;
      if (any_toppling(chunk.highest + kDrive)) will_topple |= bit;
    }
    add_sums(sums, totals);
  }
  return will_topple;
}

}  // namespace earthquake
