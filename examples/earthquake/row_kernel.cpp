// Compiled once for each instruction set. It calls no inline function of a header, because the linker could hand that
// copy, with its wider instructions, to the rest of the program.
#include "row_kernel.hpp"

#include "backend.hpp"

namespace earthquake {
namespace {

using Floats = float __attribute__((vector_size(4 * LANES), aligned(4)));
using Ints = std::int32_t __attribute__((vector_size(4 * LANES), aligned(4)));
using Doubles = double __attribute__((vector_size(8 * LANES), aligned(8)));

constexpr int kFloatSumCells = 64 * LANES;  // a longer sum in single precision would disturb the mean
constexpr std::int32_t kLaneNumbers[kMaxLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

Floats load(const float* from) { return *reinterpret_cast<const Floats*>(from); }

// AVX-512 has a masked addition. Elsewhere, masking the amount is cheaper than a blend.
Floats add_where_toppling(Floats value, float amount, Floats tested) {
  if constexpr (LANES == 16) return tested > kThreshold ? value + amount : value;
  return value + (tested > kThreshold ? Floats{} + amount : Floats{});
}

Ints count_toppling(Ints counts, Floats tested) {
  if constexpr (LANES == 16) return tested > kThreshold ? counts + 1 : counts;
  return counts - (tested > kThreshold);
}

}  // namespace

void ROW_KERNEL(const float* above, const float* row, const float* below, float* out, int side, LaneTotals& totals) {
  Ints counts = *reinterpret_cast<Ints*>(totals.counts);
  const auto relaxed = [&](long at) {
    Floats cells = load(row + at);
    counts = count_toppling(counts, cells);
    cells = add_where_toppling(cells, 1, load(row + at - 1));
    cells = add_where_toppling(cells, 1, load(row + at + 1));
    cells = add_where_toppling(cells, 1, load(above + at));
    cells = add_where_toppling(cells, 1, load(below + at));
    return add_where_toppling(cells, -kThreshold, cells);
  };

  const long whole = side - side % LANES;
  for (long at = 0; at < side;) {
    Floats sums{};
    const auto keep = [&](Floats cells) {
      sums += cells;
      *reinterpret_cast<Floats*>(out + at) = cells + kDrive;
      at += LANES;
    };
    const long end = at + kFloatSumCells < whole ? at + kFloatSumCells : whole;
    while (at < end) keep(relaxed(at));
    if (at == whole && at < side) {
      keep(*reinterpret_cast<const Ints*>(kLaneNumbers) < side % LANES ? relaxed(at) : Floats{});
    }
    *reinterpret_cast<Doubles*>(totals.sums) += __builtin_convertvector(sums, Doubles);
  }
  *reinterpret_cast<Ints*>(totals.counts) = counts;
}

}  // namespace earthquake
