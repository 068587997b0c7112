#include "tune/search/parameter_search.hpp"

#include <set>

#include "tune/search/parameters/merit.hpp"
#include "tune/search/parameters/trial_guide.hpp"

namespace wattune {
namespace {

constexpr std::size_t kFastestSoughtEvery = 3;

// The mean of a setting's runs that worked.
struct MeanTrialCost {
  std::optional<TrialCost> value;
  int runs = 0;

  void add(const std::optional<TrialCost>& run) {
    if (!run) return;
    const TrialCost old = value.value_or(*run);
    ++runs;
    value = {old.time_s + (run->time_s - old.time_s) / runs, old.cost + (run->cost - old.cost) / runs};
  }
};

class SpaceSearch final : public Search {
 public:
  explicit SpaceSearch(ParameterProblem problem)
      : problem_(std::move(problem)), index_(problem_.space), untried_(problem_.space.size()), random_(problem_.seed) {
    if (problem_.strategy == Strategy::guided && untried_.size() > 0)
      guide_.emplace(index_, problem_.prior, problem_.goal);
    problem_.prior.clear();
  }

  std::optional<Setting> ask() override {
    if (problem_.strategy != Strategy::exhaustive && spent() >= problem_.budget) return std::nullopt;
    if (problem_.default_setting && !default_taken_) {
      take(*problem_.default_setting);
      return problem_.default_setting;
    }
    while (untried_.size() > 0) {
      const std::size_t point = choose();
      const Setting setting = problem_.space.at(point);
      if (index_.find(setting) == point) {
        take(setting);
        return setting;
      }
      // The space lists this setting a second time.
      untried_.remove(point);
      ++duplicates_;
    }
    return std::nullopt;
  }

  void tell(const Measurement& measurement) override {
    const auto point = take(measurement.setting);
    if (!guide_) return;
    const auto cost = trial_cost(problem_.goal, measurement);
    if (measurement.setting == problem_.default_setting) default_.add(cost);
    if (!point) return;
    under_way_.erase(*point);
    told_[*point].add(cost);
  }

 private:
  std::size_t spent() const { return problem_.space.size() - untried_.size() - duplicates_ + default_outside_; }

  // Of the settings outside the space, only the default counts.
  std::optional<std::size_t> take(const Setting& setting) {
    const auto point = index_.find(setting);
    if (setting == problem_.default_setting) {
      default_taken_ = true;
      default_outside_ = !point;
    }
    if (point && untried_.contains(*point)) {
      untried_.remove(*point);
      if (guide_) under_way_.insert(*point);
    }
    return point;
  }

  std::size_t choose() {
    if (problem_.strategy == Strategy::exhaustive) return untried_.first();
    if (!guide_) return untried_.any(random_);
    std::vector<std::size_t> points;
    std::vector<std::optional<TrialCost>> costs;
    for (const auto& [point, cost] : told_) {
      points.push_back(point);
      costs.push_back(cost.value);
    }
    points.insert(points.end(), under_way_.begin(), under_way_.end());
    // Without a default the limit hangs on the fastest setting, so some trials go to finding that.
    if (problem_.goal.max_slowdown && !default_.value && spent() % kFastestSoughtEvery == 0) {
      for (auto& cost : costs) {
        if (cost) cost->cost = cost->time_s;
      }
    }
    const auto default_time_s = default_.value ? std::optional(default_.value->time_s) : std::nullopt;
    return guide_->choose(points, shares_of_best(problem_.goal, costs, default_time_s), untried_, random_);
  }

  ParameterProblem problem_;
  PointIndex index_;
  UntriedPoints untried_;
  std::mt19937_64 random_;
  std::optional<TrialGuide> guide_;
  std::map<std::size_t, MeanTrialCost> told_;
  std::set<std::size_t> under_way_;
  MeanTrialCost default_;
  bool default_taken_ = false;
  bool default_outside_ = false;
  std::size_t duplicates_ = 0;
};

}  // namespace

std::unique_ptr<Search> make_parameter_search(ParameterProblem problem) {
  return std::make_unique<SpaceSearch>(std::move(problem));
}

}  // namespace wattune
