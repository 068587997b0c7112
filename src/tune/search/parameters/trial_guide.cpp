#include "tune/search/parameters/trial_guide.hpp"

#include <utility>

#include "tune/prior/normal.hpp"
#include "tune/search/parameters/merit.hpp"
#include "tune/search/parameters/model_sample.hpp"
#include "tune/search/parameters/neighbours.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostModelledTrials = 160;
constexpr std::size_t kOpeningTrials = 6;
constexpr std::size_t kOpeningDraws = 4;
constexpr std::size_t kRandomCandidates = 150;
// The neighbours of this many best trials are candidates, and then those of the best candidate, a few times over.
constexpr std::size_t kLeaders = 3;
constexpr std::size_t kClimbs = 2;
constexpr std::size_t kMostLearningSteps = 8;
constexpr std::size_t kFirstPolish = 16;
constexpr std::size_t kPolishEvery = 4;
// Kernels have cliffs and spikes that the model cannot foresee, so its doubt is widened.
constexpr double kExploration = 1.3;

double gain_expected(Normal merit, double best_merit) {
  const double z = (merit.mean - best_merit) / merit.deviation;
  return merit.deviation * (z * normal_cdf(z) + normal_density(z));
}

}  // namespace

TrialGuide::TrialGuide(const PointIndex& index, const std::vector<Recording>& prior, const Goal& goal)
    : index_(index), view_(index, prior, goal), model_(view_.usual_weights()) {}

// The best by what is known beforehand, of enough points to use a prior and too few to lose variety without one.
std::size_t TrialGuide::opening(const UntriedPoints& untried, std::mt19937_64& random) const {
  std::vector<std::size_t> candidates = view_.favourites();
  std::erase_if(candidates, [&](std::size_t point) { return !untried.contains(point); });
  for (std::size_t i = 0; i < (view_.has_prior() ? kRandomCandidates : kOpeningDraws); ++i)
    candidates.push_back(untried.any(random));
  const Eigen::VectorXf expected = view_.rows_of(candidates).expected;
  return candidates[std::max_element(expected.begin(), expected.end()) - expected.begin()];
}

TrialGuide::Pick TrialGuide::most_promising(std::vector<std::size_t> candidates, const UntriedPoints& untried,
                                            double best_merit) const {
  std::erase_if(candidates, [&](std::size_t point) { return !untried.contains(point); });
  std::ranges::sort(candidates);
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
  if (candidates.empty()) return {};
  const MeritModel::Belief belief = model_.predict(view_.rows_of(candidates));
  Pick pick;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const double promise = gain_expected({belief.mean[i], kExploration * belief.deviation[i]}, best_merit);
    if (promise > pick.promise) pick = {candidates[i], promise};
  }
  return pick;
}

std::size_t TrialGuide::choose(const std::vector<std::size_t>& points, const std::vector<double>& shares,
                               const UntriedPoints& untried, std::mt19937_64& random) {
  if (view_.has_prior() ? points.empty() : shares.size() < kOpeningTrials) return opening(untried, random);

  // Taking trials under way as mediocre keeps a batch from crowding in one place.
  std::vector<double> merits = merits_of(shares);
  merits.resize(points.size(), 0);
  std::vector<std::size_t> modelled;
  std::vector<float> modelled_merits;
  for (const std::size_t trial : model_sample(merits, kMostModelledTrials)) {
    modelled.push_back(points[trial]);
    modelled_merits.push_back(merits[trial]);
  }
  // A step for each new trial, so that the model catches up after a batch or a resumed tuning.
  const int steps = std::min(shares.size() - std::exchange(learnt_trials_, shares.size()), kMostLearningSteps);
  model_.fit(view_.rows_of(modelled), Eigen::VectorXf::Map(modelled_merits.data(), modelled.size()), steps);

  // The model may have wrongly written off a kind of value, so the best trial's closest points get turns of their own.
  if (points.size() >= kFirstPolish && points.size() % kPolishEvery == 0) {
    const Pick step = most_promising(adjacent_points(index_, modelled.front()), untried, modelled_merits.front());
    if (step.promise >= 0) return step.point;
  }

  std::vector<std::size_t> candidates = view_.favourites();
  for (std::size_t i = 0; i < std::min(kRandomCandidates, 4 * untried.size()); ++i)
    candidates.push_back(untried.any(random));
  for (std::size_t i = 0; i < std::min(kLeaders, modelled.size()); ++i)
    add_neighbours(index_, modelled[i], random, candidates);
  Pick pick{untried.first()};
  for (std::size_t climb = 0; climb <= kClimbs; ++climb) {
    const Pick next = most_promising(candidates, untried, modelled_merits.front());
    if (next.promise <= pick.promise) break;
    pick = next;
    candidates.clear();
    add_neighbours(index_, pick.point, random, candidates);
  }
  return pick.point;
}

}  // namespace wattune
