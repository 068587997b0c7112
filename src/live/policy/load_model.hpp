#pragma once

#include <array>
#include <optional>

#include "base/estimate.hpp"

namespace wattune {

// Compares a server at lowered clocks with what its default would have done under the same load. That comes from a
// regression on the load, over blocks of time at the default which were chosen by the calendar and not by the load.
class LoadModel {
 public:
  struct Block {
    double prompt_load = 0, output_load = 0;
    // `amount` is expected to be proportional to `size`: joules to seconds, or a sum of latencies to their number.
    double size = 0, amount = 0;
  };

  // `weight` is how much time the block stands for.
  void add_default(const Block& block, double weight);
  // `bound` is by how much the clock alone could slow the work.
  void add_lowered(const Block& block, double bound);

  // The amount at lowered clocks, less what the default would have taken. Nothing until there is evidence.
  std::optional<Estimate> excess() const;
  double lowered_amount() const { return lowered_amount_; }
  double mean_bound() const { return lowered_amount_ > 0 ? bound_sum_ / lowered_amount_ : 0; }

 private:
  static constexpr std::size_t kTerms = 3;
  using Terms = std::array<double, kTerms>;

  // Weighted sums over the default's blocks of products of the terms, and of the amount for each unit of size.
  std::array<double, (kTerms + 1) * (kTerms + 1)> products_{};
  double weight_squares_ = 0;
  Terms lowered_terms_{};
  double lowered_amount_ = 0, lowered_size_squares_ = 0, bound_sum_ = 0;
};

}  // namespace wattune
