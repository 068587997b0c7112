#include "auto/budget_keeper.hpp"

#include "base/log.hpp"
#include "control/limits.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr double kCheckCapsEveryS = 1;

std::vector<PowerRange> ranges_of(const PowerCaps& caps, const std::vector<Gpu>& gpus) {
  std::vector<PowerRange> ranges;
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    const auto [lowest_w, found_w, can_set_clock] = caps.ranges()[gpu];
    const std::vector<unsigned> clocks = gpus[gpu].device->knobs().clocks(kCoreMhz);
    const double top_mhz = clocks.empty() ? INFINITY : static_cast<double>(clocks.back());
    ranges.push_back({lowest_w, found_w, can_set_clock && !clocks.empty() ? clocks.front() : top_mhz, top_mhz});
  }
  return ranges;
}

HoldOptions for_caps(HoldOptions options) {
  // Only one Wattune can hold a GPU, so a budget cannot be left to the service.
  options.lease_s.reset();
  return options;
}

}  // namespace

BudgetKeeper::BudgetKeeper(Selection selection, HoldOptions options, const Meter& meter, double budget_w)
    : selection_(std::move(selection)),
      options_(for_caps(std::move(options))),
      caps_(std::make_unique<PowerCaps>(selection_, options_)),
      budget_(ranges_of(*caps_, selection_.gpus), budget_w) {
  options_.may_prompt = false;
  options_.force = true;
  if (!budget_.is_enforced()) refuse_what_clocks_cannot_keep(meter);
  put_in_force();
  caps_->let_jobs_hold();
  say_if_not_enforced();
}

void BudgetKeeper::refuse_what_clocks_cannot_keep(const Meter& meter) {
  const double enforced_w = budget_.lowest_enforced_w();
  // At its lowest limit, a card could not show an administrator's clock lock.
  caps_->survey_clocks();
  put_in_force();
  caps_->check();
  if (!std::ranges::all_of(caps_->ranges(), &PowerCaps::Range::can_set_clock)) {
    throw device_error(
        "a budget of {:.0f} W cannot be kept, since the clocks of these GPUs cannot be set. The lowest that would work "
        "is {:.0f} W",
        budget_.budget_w(), enforced_w);
  }
  sleep_for_s(kSlowestKnownArrivalS + sensor_memory_s(selection_.gpus));
  double power_w = 0;
  for (const GpuGlance& gpu : meter.glances()) power_w += gpu.power_w.value_or(INFINITY);
  if (power_w <= budget_.budget_w()) return;
  const std::string drawn =
      std::isfinite(power_w)
          ? fmt::format("draw {:.0f} W at their lowest clocks, and heavier work would draw more", std::ceil(power_w))
          : "do not show their power";
  throw device_error(
      "a budget of {:.0f} W cannot be kept, since these GPUs {}. The lowest that is sure to work is {:.0f} W",
      budget_.budget_w(), drawn, enforced_w);
}

void BudgetKeeper::say_if_not_enforced() const {
  if (budget_.is_enforced()) return;
  warn(
      "the GPUs' lowest power limits add up to {:.0f} W, so the cards no longer enforce the budget of {:.0f} W. "
      "Wattune holds their measured power "
      "to it with clocks, and may pass it for a few seconds when the work changes",
      budget_.lowest_enforced_w(), budget_.budget_w());
}

void BudgetKeeper::set_budget(double budget_w) {
  if (budget_w == budget_.budget_w()) return;
  budget_.set_budget(budget_w);
  note("The power budget is now {:.0f} W.", budget_w);
  say_if_not_enforced();
}

void BudgetKeeper::put_in_force() {
  std::vector<Setting> caps;
  for (const Ration& ration : budget_.rations()) {
    caps.push_back({{kPowerLimitW, ration.share_w}});
    if (ration.ceiling_mhz) caps.back()[kCoreMhz] = std::floor(*ration.ceiling_mhz);
  }
  caps_->set(caps);
}

// After a failure it is tried again once a second, with a new guardian if the old one has died.
void BudgetKeeper::attend_caps(double now_s) {
  const bool is_due = now_s >= next_check_s_;
  if (is_due) next_check_s_ = now_s + kCheckCapsEveryS;
  if (!is_due && !trouble_.empty()) return;
  try {
    if (caps_ && is_due && !caps_->is_intact()) caps_.reset();
    if (!caps_) caps_ = std::make_unique<PowerCaps>(selection_, options_);
    put_in_force();
    caps_->let_jobs_hold();
    if (is_due) caps_->check();
    trouble_.clear();
  } catch (const Error& error) {
    trouble_ = error.what();
  }
}

const std::vector<GpuUse>& BudgetKeeper::tick(double now_s, const std::vector<GpuUse>& uses,
                                              const std::list<WatchedJob>& jobs) {
  std::vector<PowerBudget::Consumer> consumers;
  for (const GpuUse& use : uses) {
    PowerBudget::Consumer& consumer =
        consumers.emplace_back(PowerBudget::Consumer{{use.glance.state, use.glance.power_w}});
    for (const WatchedJob& job : jobs) {
      const std::vector<Gpu>& own = job.gpus().gpus();
      const auto place = std::ranges::find(own, use.gpu.uuid, &Gpu::uuid);
      if (place != own.end()) consumer.tuner = job.watch().tuner(), consumer.place = place - own.begin();
    }
  }
  budget_.tick(now_s, consumers);
  attend_caps(now_s);

  const std::string why =
      trouble_.empty() && budget_.unavoidable_w() > 0
          ? fmt::format("the GPUs draw {:.0f} W even when set as low as they can be", budget_.unavoidable_w())
          : trouble_;
  if (why.empty() != why_not_kept_.empty())
    why.empty() ? note("The power budget is kept again.")
                : warn("the power budget of {:.0f} W is NOT being kept: {}", budget_.budget_w(), why);
  why_not_kept_ = why;
  const double seconds = now_s - std::exchange(last_s_, now_s).value_or(now_s);
  if (!why.empty()) unkept_s_ += seconds;

  uses_ = uses;
  for (std::size_t gpu = 0; gpu < uses_.size(); ++gpu) uses_[gpu].ration = budget_.rations()[gpu];
  return uses_;
}

BudgetView BudgetKeeper::view() const {
  BudgetView view{budget_.budget_w(), {}, budget_.is_enforced(), why_not_kept_, unkept_s_};
  for (const Ration& ration : budget_.rations()) view.shares_w.push_back(ration.share_w);
  return view;
}

}  // namespace wattune
