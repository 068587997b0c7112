// The page of `wattune report`.
#pragma once

#include <functional>

#include "report/page_input.hpp"
#include "report/sweep_view.hpp"

namespace wattune {

struct PageQuestion {
  Goal goal;
  bool goal_is_given = false;  // then a best that was stored for another goal is not the answer
  Setting default_setting;
  std::function<std::string(const Best&)> command_for;
};

// Null when there is nothing to show.
Json results_page(const PageInput& input, const PageQuestion& question);

// Nothing for a workload that has neither a stored best nor two settings to compare.
std::optional<SweepView> answer_from_runs(const RunList& runs, const std::vector<Best>& bests,
                                          const PageQuestion& question);

// For each device with several sweeps of its knobs. Fills in their predictions, where that is cheap enough.
Json savings_of_views(std::vector<SweepView>& views, const Goal& goal);

}  // namespace wattune
