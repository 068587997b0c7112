#pragma once

#include "predict/learned/blend.hpp"
#include "predict/learned/boosted_trees.hpp"

namespace wattune::learned {

// All that is learned from one set of workloads.
struct Predictor {
  TrainingSet set;
  Blend time;
  Blend power;
  BoostedTrees power_trees;
  bool uses_analytical = false;

  // The recordings are as `make_training_set` needs them.
  static Predictor fit(std::span<const Recording* const> recordings, const TimeRatio& analytical);

  // The row has a time and a power. A counter that it lacks takes its typical value.
  Forecast predict(const Measurement& at_default, const TimeRatio& analytical) const;

  Panel time_panel() const { return uses_analytical ? Panel::time_with_analytical : Panel::time; }
  std::size_t tree_features() const;
};

}  // namespace wattune::learned

struct wattune::LearnedModel::Parts {
  learned::Predictor predictor;
  std::optional<Validation> validation;
};
