#include "report/passed_over.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace wattune {

std::string why_passed_over(const Measurement& row, const Measurement& chosen, const Measurement* at_default,
                            const TuningResult& answer) {
  const bool is_metered = row.energy_j && chosen.energy_j;
  if (is_metered ? row.energy_j >= chosen.energy_j : row.time_s >= chosen.time_s) return "";
  const auto rejection = std::ranges::find(answer.rejected, row.setting, &Rejection::setting);
  if (rejection != answer.rejected.end()) return "It was tested and rejected: " + rejection->reason + ".";

  const Goal& goal = answer.goal;
  if (goal.max_slowdown && (at_default != nullptr || row.time_s > chosen.time_s)) {
    const double slowdown = row.time_s.value() / (at_default != nullptr ? *at_default : chosen).time_s.value() - 1;
    if (slowdown > *goal.max_slowdown) {
      return fmt::format("It is {} slower than {}, and the limit is {}.", percent_text(slowdown),
                         at_default != nullptr ? "the default" : "the chosen setting",
                         percent_text(*goal.max_slowdown));
    }
  }
  if (is_metered && goal.objective != Objective::energy && goal.cost(row) >= goal.cost(chosen))
    return fmt::format("The objective is {}, and by that it is no better.", kObjectiveNames.of(goal.objective));
  const bool is_untried =
      !answer.runs.empty() && std::ranges::count(answer.runs, row.setting, &Measurement::setting) == 0;
  if (is_untried) return "The search did not try it within its budget.";
  return "The tuning did not confirm it. A few lucky runs can make a setting look better than it is.";
}

}  // namespace wattune
