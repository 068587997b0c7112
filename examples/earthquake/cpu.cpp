// Each thread carries a band of rows through several steps in one sweep, so that the steps between stay in its cache.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "host.hpp"
#include "padded_grid.hpp"
#include "row_kernel.hpp"
#include "team.hpp"

namespace earthquake {
namespace {

constexpr int kMaxDepth = 16;
constexpr int kRingRows = 3;
constexpr int kRingBytes = 512 << 10;  // within a core's second-level cache
constexpr int kMinBandRows = 32;

struct InstructionSet {
  std::string name;
  RowKernel* step_row;
  bool present;
};

InstructionSet choose_instructions(const std::string& wanted) {
  const InstructionSet best_first[] = {
#ifdef __x86_64__
      {"avx512", step_row_avx512, __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")},
      {"avx2", step_row_avx2, __builtin_cpu_supports("avx2") != 0},
#endif
      {"baseline", step_row_baseline, true}};
  for (const InstructionSet& set : best_first) {
    if (set.present && (wanted == "best" || wanted == set.name)) return set;
  }
  throw Error(Status::kMissingDevice, "this processor has no " + wanted);
}

class AlignedFloats {
 public:
  explicit AlignedFloats(std::size_t count = 0) : lines_(count / kMaxLanes) {}
  float* data() { return reinterpret_cast<float*>(lines_.data()); }

 private:
  struct alignas(64) Line {
    float cells[kMaxLanes];
  };
  std::vector<Line> lines_;
};

// The last three rows of a step, as the next step sees them.
struct Window {
  void push(float* row, ChunkMask mask) {
    above = std::exchange(middle, std::exchange(below, row));
    above_mask = std::exchange(middle_mask, std::exchange(below_mask, mask));
  }
  float *above = nullptr, *middle = nullptr, *below = nullptr;
  ChunkMask above_mask = 0, middle_mask = 0, below_mask = 0;
};

struct Band {
  int begin, end;
  AlignedFloats rings;  // the latest rows of each step between a sweep's first and last
  LaneTotals totals[kMaxDepth];
};

class Cpu final : public Backend {
 public:
  explicit Cpu(const Options& options)
      : grid_(options.side, kMaxLanes),
        instructions_(choose_instructions(options.instructions)),
        threads_(std::clamp(options.side / kMinBandRows, 1, options.threads)),
        depth_(std::clamp<int>(
            std::min<long>(kRingBytes / (kRingRows * sizeof(float) * grid_.pitch), options.side / threads_ / 4), 2,
            kMaxDepth)),
        masks_(options.side, ~ChunkMask{0}),
        next_masks_(options.side),
        team_(threads_) {
    const std::size_t ring_floats = kMaxLanes + (depth_ - 1) * kRingRows * grid_.pitch;
    require_host_memory(2 * grid_.bytes() + threads_ * ring_floats * sizeof(float));
    cells_ = AlignedFloats(grid_.floats());
    next_ = AlignedFloats(grid_.floats());
    grid_.fill(cells_.data(), options);
    for (int band = 0; band < threads_; ++band) {
      bands_.push_back({band * grid_.side / threads_, (band + 1) * grid_.side / threads_, AlignedFloats(ring_floats)});
    }
  }

  [[nodiscard]] std::string description() const override {
    return fmt::format("cpu, {}, threads: {}", instructions_.name, threads_);
  }

  void advance(int steps, Totals* totals) override {
    for (int done = 0; done < steps; done += depth_) {
      const int depth = std::min(depth_, steps - done);
      team_.run([&](int band) { sweep(bands_[band], depth); });
      std::swap(cells_, next_);
      masks_.swap(next_masks_);
      for (int step = 0; step < depth; ++step) totals[done + step] = add_bands(step);
    }
  }

  void copy(int times) override {
    for (int time = 0; time < times; ++time) {
      team_.run([&](int index) {
        const Band& band = bands_[index];
        std::memcpy(row_of(next_, band.begin), row_of(cells_, band.begin),
                    (band.end - band.begin) * grid_.pitch * sizeof(float));
      });
      std::swap(cells_, next_);
    }
  }

 private:
  float* row_of(AlignedFloats& cells, int row) const { return cells.data() + grid_.origin + row * grid_.pitch; }

  // Each step trails the one before by a row. Earlier steps reach into the neighbouring bands, which is cheaper than
  // waiting for them; those rows are left out of the totals.
  void sweep(Band& band, int depth) {
    float* const edge = row_of(cells_, -1);
    Window windows[kMaxDepth + 1];
    for (Window& window : windows) window.push(edge, 0);
    LaneTotals ignored{};
    std::fill_n(band.totals, depth, LaneTotals{});
    const int first = std::max(0, band.begin - depth);
    for (int front = first; front < band.end + depth; ++front) {
      if (front <= grid_.side) windows[0].push(row_of(cells_, front), front < grid_.side ? masks_[front] : 0);
      float* ring_row = band.rings.data() + kMaxLanes + front % kRingRows * grid_.pitch;
      for (int step = 0; step < depth; ++step, ring_row += kRingRows * grid_.pitch) {
        const int row = front - 1 - step;
        if (row < std::max(0, band.begin - (depth - 1 - step))) break;
        if (row >= grid_.side) {
          windows[step + 1].push(edge, 0);
          continue;
        }
        const Window& in = windows[step];
        const bool last = step == depth - 1;
        float* const out = last ? row_of(next_, row) : ring_row;
        const ChunkMask mask =
            instructions_.step_row(in.above, in.middle, in.below, in.above_mask | in.middle_mask | in.below_mask, out,
                                   grid_.side, row >= band.begin && row < band.end ? band.totals[step] : ignored);
        windows[step + 1].push(out, mask);
        if (last) next_masks_[row] = mask;
      }
    }
  }

  [[nodiscard]] Totals add_bands(int step) const {
    Totals totals;
    for (const Band& band : bands_) {
      for (const double sum : band.totals[step].sums) totals.sum += sum;
      for (const std::int32_t count : band.totals[step].counts) totals.count += count;
    }
    return totals;
  }

  PaddedGrid grid_;
  InstructionSet instructions_;
  int threads_, depth_;
  AlignedFloats cells_, next_;
  std::vector<ChunkMask> masks_, next_masks_;
  std::vector<Band> bands_;
  Team team_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu(const Options& options) { return std::make_unique<Cpu>(options); }

}  // namespace earthquake
