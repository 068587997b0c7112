#pragma once

#include <list>

#include "auto/watched_job.hpp"
#include "control/power_caps.hpp"
#include "live/budget/power_budget.hpp"

namespace wattune {

// What others may see of a power budget.
struct BudgetView {
  double budget_w = 0;
  std::vector<double> shares_w;  // of each GPU
  bool is_enforced = true;       // by the cards' own limits
  std::string why_not_kept;
  double unkept_s = 0;  // so far
};

// Puts a power budget's shares in force on this machine's GPUs.
class BudgetKeeper {
 public:
  // The budget holds once this returns. It throws, with nothing left changed, if the budget cannot be kept.
  BudgetKeeper(Selection selection, HoldOptions options, const Meter& meter, double budget_w);

  void set_budget(double budget_w);
  // Gives the uses with their rations.
  const std::vector<GpuUse>& tick(double now_s, const std::vector<GpuUse>& uses, const std::list<WatchedJob>& jobs);
  BudgetView view() const;

 private:
  void refuse_what_clocks_cannot_keep(const Meter& meter);
  void say_if_not_enforced() const;
  void put_in_force();
  void attend_caps(double now_s);

  Selection selection_;
  HoldOptions options_;
  std::unique_ptr<PowerCaps> caps_;
  PowerBudget budget_;
  std::vector<GpuUse> uses_;
  std::string trouble_, why_not_kept_;
  std::optional<double> last_s_;
  double next_check_s_ = 0, unkept_s_ = 0;
};

}  // namespace wattune
