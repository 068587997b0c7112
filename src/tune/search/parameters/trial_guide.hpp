#pragma once

#include "tune/search/parameters/setting_view.hpp"
#include "tune/search/parameters/untried_points.hpp"

namespace wattune {

// Chooses the point with the most expected improvement, among random ones and the neighbours of the best.
class TrialGuide {
 public:
  TrialGuide(const PointIndex& index, const std::vector<Recording>& prior, const Goal& goal);

  // `shares` are those of the first of `points`; the rest are still being measured. Some point is untried.
  std::size_t choose(const std::vector<std::size_t>& points, const std::vector<double>& shares,
                     const UntriedPoints& untried, std::mt19937_64& random);

 private:
  struct Pick {
    std::size_t point = 0;
    double promise = -1;
  };

  std::size_t opening(const UntriedPoints& untried, std::mt19937_64& random) const;
  Pick most_promising(std::vector<std::size_t> candidates, const UntriedPoints& untried, double best_merit) const;

  const PointIndex& index_;
  SettingView view_;
  MeritModel model_;
  std::size_t learnt_trials_ = 0;
};

}  // namespace wattune
