// The definition as plain loops: the baseline for results and for speed.
#include <algorithm>
#include <vector>

#include "backend.hpp"
#include "host.hpp"

namespace earthquake {
namespace {

class Serial final : public Backend {
 public:
  explicit Serial(const Options& options) : side_(options.side) {
    require_host_memory(2 * side_ * side_ * sizeof(float));
    cells_.resize(side_ * side_);
    next_.resize(side_ * side_);
    InitialCells initial(options);
    for (float& cell : cells_) cell = initial.next();
  }

  [[nodiscard]] std::string description() const override { return "serial"; }

  void advance(int steps, Totals* totals) override {
    std::generate_n(totals, steps, [this] { return step(); });
  }

  void copy(int times) override {
    for (int time = 0; time < times; ++time) {
      next_ = cells_;
      cells_.swap(next_);
    }
  }

 private:
  Totals step() {
    std::uint64_t count = 0;
    double sum = 0;
    for (float& cell : cells_) cell += kDrive;
    for (const float cell : cells_) count += cell > kThreshold;
    for (std::size_t row = 0; row < side_; ++row) {
      for (std::size_t column = 0; column < side_; ++column) {
        const std::size_t at = row * side_ + column;
        float cell = cells_[at];
        if (column > 0 && cells_[at - 1] > kThreshold) cell += 1;
        if (column + 1 < side_ && cells_[at + 1] > kThreshold) cell += 1;
        if (row > 0 && cells_[at - side_] > kThreshold) cell += 1;
        if (row + 1 < side_ && cells_[at + side_] > kThreshold) cell += 1;
        next_[at] = cell > kThreshold ? cell - kThreshold : cell;
      }
    }
    cells_.swap(next_);
    for (const float cell : cells_) sum += cell;
    return {count, sum};
  }

  std::size_t side_;
  std::vector<float> cells_, next_;
};

}  // namespace

std::unique_ptr<Backend> make_serial(const Options& options) { return std::make_unique<Serial>(options); }

}  // namespace earthquake
