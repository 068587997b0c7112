#include "tune/search/parameters/prior_shares.hpp"

#include <algorithm>
#include <cmath>

#include "tune/search/parameters/merit.hpp"

namespace wattune {
namespace {

struct NearestValue {
  std::uint32_t index;
  double gap;  // relative
};

std::optional<NearestValue> nearest_value(const std::map<Value, std::uint32_t>& sorted, const Value& value) {
  const auto above = sorted.lower_bound(value);
  if (above != sorted.end() && above->first == value) return NearestValue{above->second, 0};
  const double* wanted = std::get_if<double>(&value);
  std::optional<NearestValue> nearest;
  for (const auto place : {above, above == sorted.begin() ? above : std::prev(above)}) {
    const double* number = place == sorted.end() ? nullptr : std::get_if<double>(&place->first);
    if (!wanted || !number) continue;
    const double gap = std::abs(*number - *wanted) / (std::abs(*number) + std::abs(*wanted));
    if (!nearest || gap < nearest->gap) nearest = {place->second, gap};
  }
  // A constant tells no settings apart, so any value will do.
  if (!nearest && sorted.size() == 1) return NearestValue{0, 1};
  return nearest;
}

// What takes the recording's highest value of a knob to the space's.
double knob_factor(const Recording& recording, const std::string& knob, const Value& highest_here) {
  double highest = 0;
  for (const auto& [setting, row] : recording.rows) highest = std::max(highest, number_in(setting, knob).value_or(0));
  const double* here = std::get_if<double>(&highest_here);
  return here && highest > 0 ? *here / highest : 1;
}

std::vector<double> shares_of_rows(const Recording& recording, Goal goal) {
  if (std::ranges::none_of(recording.rows, [&](const auto& row) { return trial_cost(goal, row.second).has_value(); }))
    goal.objective = Objective::time;
  std::vector<std::optional<TrialCost>> trials;
  std::optional<double> default_time_s;
  for (const auto& [setting, row] : recording.rows) {
    trials.push_back(trial_cost(goal, row));
    if (trials.back() && setting == recording.default_setting) default_time_s = row.time_s;
  }
  return shares_of_best(goal, trials, default_time_s);
}

}  // namespace

PriorShares prior_shares(const PointIndex& index, const Recording& recording, Goal goal) {
  const std::vector<Parameter>& parameters = index.space().parameters();
  PriorShares prior;
  std::vector<double> factors;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::string& name = parameters[i].name;
    prior.named.push_back(
        std::ranges::any_of(recording.rows, [&](const auto& row) { return row.first.contains(name); }));
    factors.push_back(is_knob(name) ? knob_factor(recording, name, index.sorted_values(i).rbegin()->first) : 1);
  }

  // Of the rows that land on one setting the nearest counts, and of those the best.
  std::map<ValueIndices, std::pair<double, double>> closeness_and_share;
  const auto place = [&](const Setting& setting, double share) {
    ValueIndices indices(parameters.size());
    std::pair<double, double> row{0, share};
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (!prior.named[i]) continue;
      const auto named = setting.find(parameters[i].name);
      if (named == setting.end()) return;
      Value value = named->second;
      if (double* number = std::get_if<double>(&value)) *number *= factors[i];
      const auto nearest = nearest_value(index.sorted_values(i), value);
      if (!nearest) return;
      indices[i] = nearest->index;
      row.first -= nearest->gap;
    }
    auto& held = closeness_and_share.try_emplace(std::move(indices), row).first->second;
    held = std::max(held, row);
  };
  const std::vector<double> shares = shares_of_rows(recording, goal);
  for (std::size_t i = 0; const auto& [setting, row] : recording.rows) place(setting, shares[i++]);
  for (const auto& [indices, row] : closeness_and_share)
    prior.shares.emplace_hint(prior.shares.end(), indices, row.second);
  return prior;
}

}  // namespace wattune
