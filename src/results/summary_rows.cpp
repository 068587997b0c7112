#include "results/summary_rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace wattune {
namespace {

constexpr auto kLabels = std::to_array<std::string_view>({"total", "grand total", "sum", "average", "avg", "mean"});
// A spreadsheet saves its figures as they are shown, which is rounded.
constexpr double kRounding = 0.005;

}  // namespace

bool SummaryRows::is_summary() {
  std::string label = lowercase(trim(table_.text(0)));
  if (label.ends_with(':')) label.pop_back();
  if (std::ranges::count(kLabels, label) == 0 || labels_that_are_names_.contains(label)) return false;
  if (count_ >= 2 && sums_up_the_rest()) return true;
  labels_that_are_names_.insert(label);
  return false;
}

bool SummaryRows::sums_up_the_rest() const {
  const SweepFields& fields = rows_.fields();
  bool has_figure = false;
  for (const auto& [found, sum] :
       {std::pair{fields.time, time_s_}, {fields.power, power_w_}, {fields.energy, energy_j_}}) {
    const auto value = found ? rows_.quantity(*found) : std::nullopt;
    if (!value) continue;
    const auto is_about = [&](double expected) { return std::abs(*value - expected) <= kRounding * expected; };
    if (!is_about(sum) && !is_about(sum / static_cast<double>(count_))) return false;
    has_figure = true;
  }
  return has_figure;
}

void SummaryRows::add(const Measurement& run) {
  ++count_;
  time_s_ += run.time_s.value_or(0);
  power_w_ += run.power_w.value_or(0);
  energy_j_ += run.energy_j.value_or(0);
}

}  // namespace wattune
