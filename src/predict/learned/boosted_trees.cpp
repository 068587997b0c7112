#include "predict/learned/boosted_trees.hpp"

#include <xgboost/c_api.h>

#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace wattune::learned {
namespace {

constexpr int kRounds = 30;
constexpr std::pair<const char*, const char*> kParameters[]{
    {"nthread", "1"}, {"verbosity", "0"}, {"tree_method", "exact"},  {"base_score", "0"},
    {"eta", "0.2"},   {"max_depth", "4"}, {"min_child_weight", "2"}, {"objective", "reg:squarederror"}};

using Handle = std::unique_ptr<void, int (*)(void*)>;

void check(int status) {
  if (status != 0) throw work_failed("XGBoost could not fit the power model: {}", XGBGetLastError());
}

}  // namespace

BoostedTrees BoostedTrees::fit(std::span<const float> rows, std::span<const float> targets) {
  DMatrixHandle matrix = nullptr;
  check(XGDMatrixCreateFromMat(rows.data(), targets.size(), rows.size() / targets.size(), NAN, &matrix));
  const Handle matrix_owner(matrix, XGDMatrixFree);
  check(XGDMatrixSetFloatInfo(matrix, "label", targets.data(), targets.size()));

  BoosterHandle booster = nullptr;
  check(XGBoosterCreate(&matrix, 1, &booster));
  const Handle booster_owner(booster, XGBoosterFree);
  for (const auto& [name, value] : kParameters) check(XGBoosterSetParam(booster, name, value));
  for (int round = 0; round < kRounds; ++round) check(XGBoosterUpdateOneIter(booster, round, matrix));

  bst_ulong size = 0;
  const char* text = nullptr;
  check(XGBoosterSaveModelToBuffer(booster, R"({"format": "json"})", &size, &text));
  const auto saved = nlohmann::json::parse(text, text + size);
  BoostedTrees result;
  for (const auto& tree : saved.at("learner").at("gradient_booster").at("model").at("trees")) {
    Tree& copy = result.trees.emplace_back();
    tree.at("left_children").get_to(copy.left);
    tree.at("right_children").get_to(copy.right);
    tree.at("split_indices").get_to(copy.feature);
    tree.at("split_conditions").get_to(copy.value);
  }
  return result;
}

double BoostedTrees::predict(std::span<const float> features) const {
  double sum = 0;
  for (const Tree& tree : trees) {
    int node = 0;
    while (tree.left[node] >= 0)
      node = features[tree.feature[node]] < tree.value[node] ? tree.left[node] : tree.right[node];
    sum += tree.value[node];
  }
  return sum;
}

bool BoostedTrees::well_formed(std::size_t features) const {
  for (const Tree& tree : trees) {
    const auto size = std::ssize(tree.value);
    if (size == 0 || std::ssize(tree.left) != size || std::ssize(tree.right) != size ||
        std::ssize(tree.feature) != size) {
      return false;
    }
    for (int node = 0; node < size; ++node) {
      const auto follows = [&](int child) { return child > node && child < size; };
      const bool splits = follows(tree.left[node]) && follows(tree.right[node]) &&
                          static_cast<std::size_t>(tree.feature[node]) < features;
      if (!std::isfinite(tree.value[node]) || (tree.left[node] >= 0 && !splits)) return false;
    }
  }
  return true;
}

}  // namespace wattune::learned
