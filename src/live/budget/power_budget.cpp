#include "live/budget/power_budget.hpp"

#include <algorithm>
#include <numeric>

namespace wattune {
namespace {

// Each of these trades one job's speed against another's. The budget depends on none of them.
struct BudgetRules {
  // Witnesses learn only while the shares stand still, so watts move this rarely, and only for this much less loss.
  double split_every_s = 4, least_gain = 0.003;
  // They wait this long for the answer to a challenge, and no longer than this for several.
  double answer_s = 2.5, longest_wait_s = 10;
  // The power at another clock is a guess, so the shares go only this part of the way.
  double stride = 0.7;
  // A look outlasts the sensors' lag by a few windows. A job may spend this share of its time on looks, and save up
  // for this many.
  double look_s = 5, look_share = 0.02, saved_looks = 2;
  // The most by which one job's loss is held above another's, to even out their past.
  double longest_lead = 0.05;
  // Known work gets this much more than it has drawn at the default.
  double look_headroom = 1.15;
};
constexpr BudgetRules kBudgetRules;

// The lowest clock that loses no more than this. `losses` holds clocks with their losses, the highest clock first.
double clock_within(double loss, const std::vector<std::pair<double, double>>& losses) {
  const auto worse = std::ranges::find_if(losses, [&](const auto& point) { return point.second > loss; });
  if (worse == losses.begin()) return worse->first;
  const auto& [mhz, own] = *(worse - 1);
  return worse == losses.end() ? mhz * (1 - loss) / (1 - own)
                               : std::lerp(mhz, worse->first, (loss - own) / (worse->second - own));
}

double lost_so_far(const PowerBudget::Consumer& gpu) {
  return gpu.lane() != nullptr ? loss_of(gpu.lane()->account().slowdown().value) : 0;
}

std::vector<std::size_t> job_of(std::size_t gpu, std::span<const PowerBudget::Consumer> gpus) {
  const Lane* lane = gpus[gpu].lane();
  std::vector<std::size_t> job;
  for (std::size_t other = 0; other < gpus.size(); ++other) {
    if (other == gpu || (lane != nullptr && gpus[other].lane() == lane)) job.push_back(other);
  }
  return job;
}

}  // namespace

PowerBudget::PowerBudget(const std::vector<PowerRange>& ranges, double budget_w)
    : budget_w_(budget_w),
      appetites_(ranges.begin(), ranges.end()),
      rations_(ranges.size()),
      for_looks_s_(ranges.size(), kBudgetRules.saved_looks * kBudgetRules.look_s) {
  const std::vector<Consumer> unseen(ranges.size(), {{.state = {.utilization = 0}}});
  tick(0, unseen);
  has_new_budget_ = true;
}

void PowerBudget::set_budget(double budget_w) {
  has_new_budget_ = std::exchange(budget_w_, budget_w) != budget_w || has_new_budget_;
}

double PowerBudget::lowest_enforced_w() const {
  return std::accumulate(appetites_.begin(), appetites_.end(), 0.0,
                         [](double sum, const Appetite& one) { return sum + one.range().lowest_w; });
}

void PowerBudget::tick(double now_s, std::span<const Consumer> gpus) {
  const double seconds = now_s - std::exchange(now_s_, now_s);
  bool is_urgent = std::exchange(has_new_budget_, false);
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    is_urgent = appetites_[gpu].see(gpus[gpu].signals, rations_[gpu], now_s, !look_) || is_urgent;
    for_looks_s_[gpu] =
        std::min(kBudgetRules.saved_looks * kBudgetRules.look_s, for_looks_s_[gpu] + kBudgetRules.look_share * seconds);
  }
  // A challenge is judged only if the shares are the same before and after it.
  const auto dips = [](const Consumer& gpu) {
    return gpu.tuner != nullptr && std::ranges::count(gpu.tuner->choices(), Reason::challenge, &Pick::reason) > 0;
  };
  if (std::ranges::any_of(gpus, dips)) still_until_s_ = now_s + kBudgetRules.answer_s;
  const bool may_move = now_s >= std::min(still_until_s_, next_split_s_ + kBudgetRules.longest_wait_s);
  if (look_ && (is_urgent || (may_move && now_s >= look_->until_s))) {
    look_.reset();
    give(usual_w_);
    next_split_s_ = now_s + kBudgetRules.split_every_s / 2;
  }
  if (!is_enforced()) {
    brake(now_s, gpus, is_urgent);
  } else if (is_urgent || (may_move && !look_ && now_s >= next_split_s_)) {
    next_split_s_ = now_s + kBudgetRules.split_every_s;
    share_out(gpus, is_urgent);
    if (!is_urgent) begin_look(now_s, gpus);
  }
  note_most(gpus);
}

std::vector<Demand> PowerBudget::demands_of(std::span<const Consumer> gpus) const {
  std::vector<Demand> demands;
  const double most_lost = lost_so_far(std::ranges::max(gpus, {}, lost_so_far));
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    const Appetite& appetite = appetites_[gpu];
    const PowerRange& range = appetite.range();
    Demand& demand = demands.emplace_back(Demand{range.lowest_w, range.found_w, {}, appetite.lends() ? 2 : 1});
    if (appetite.lends() || !appetite.is_known()) {
      const double even_w = budget_w_ / static_cast<double>(gpus.size());
      demand.watts_for = [watts = appetite.lends() ? 0 : std::min(even_w, range.found_w)](double /*loss*/) {
        return watts;
      };
      continue;
    }
    const Lane* lane = gpus[gpu].lane();
    auto losses = lane != nullptr ? lane->losses_by_clock() : std::vector<std::pair<double, double>>{};
    if (losses.empty()) {
      // The GPUs of one job are held to one clock, which none of them should go far above.
      double free_mhz = INFINITY;
      for (const std::size_t other : job_of(gpu, gpus))
        free_mhz = appetites_[other].is_known() ? std::min(free_mhz, appetites_[other].free_mhz()) : free_mhz;
      losses = {{free_mhz, 0}};
    }
    // A job that has lost less so far than the slowest can lose a little more now.
    const double lead = std::min(kBudgetRules.longest_lead, lane != nullptr ? most_lost - lost_so_far(gpus[gpu]) : 0);
    demand.watts_for = [&appetite, lead, losses = std::move(losses)](double loss) {
      return appetite.watts_for(clock_within(loss + std::min(lead, loss), losses));
    };
  }
  return demands;
}

void PowerBudget::share_out(std::span<const Consumer> gpus, bool is_urgent) {
  const std::vector<Demand> demands = demands_of(gpus);
  PowerSplit split = split_power(budget_w_, demands);
  if (!is_urgent) {
    bool idle_has_too_much = false;
    for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu)
      idle_has_too_much = idle_has_too_much || (appetites_[gpu].lends() && usual_w_[gpu] > split.shares_w[gpu] + 1);
    if (!idle_has_too_much && worst_loss_with(usual_w_, demands) < split.loss + kBudgetRules.least_gain) return;
    for (std::size_t gpu = 0; gpu < gpus.size() && !idle_has_too_much; ++gpu)
      split.shares_w[gpu] = std::lerp(usual_w_[gpu], split.shares_w[gpu], kBudgetRules.stride);
  }
  give(usual_w_ = split.shares_w);
}

// No job can be judged without seeing its default now and then. Its watts for that come from the others, one job at a
// time.
void PowerBudget::begin_look(double now_s, std::span<const Consumer> gpus) {
  std::optional<std::size_t> chosen;
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    const bool is_short = appetites_[gpu].is_held_down() && rations_[gpu].share_w < rations_[gpu].most_w;
    if (is_short && for_looks_s_[gpu] >= (chosen ? for_looks_s_[*chosen] + kTickS : kBudgetRules.look_s) &&
        gpus[gpu].lane() != nullptr && gpus[gpu].tuner->wants_default(gpus[gpu].place))
      chosen = gpu;
  }
  if (!chosen) return;
  const Gpus job = job_of(*chosen, gpus);
  const WorkKind* kind = gpus[*chosen].lane()->kind();
  const double default_w = kind != nullptr ? kind->signature_at(kDefaultRung).power_w.value_or(INFINITY) : INFINITY;
  std::vector<Demand> demands = demands_of(gpus);
  double left_w = most_for(job);
  for (const std::size_t gpu : job) {
    const double even_w = left_w / static_cast<double>(job.end() - std::ranges::find(job, gpu));
    const double wanted_w = std::min(even_w, kBudgetRules.look_headroom * default_w);
    demands[gpu].lowest_w = std::clamp(wanted_w, demands[gpu].lowest_w, demands[gpu].found_w);
    left_w -= demands[gpu].lowest_w;
    for_looks_s_[gpu] -= kBudgetRules.look_s;
  }
  if (left_w < -1e-6) return;
  look_ = {job, now_s + kBudgetRules.look_s};
  give(split_power(budget_w_, demands).shares_w);
}

void PowerBudget::brake(double now_s, std::span<const Consumer> gpus, bool is_urgent) {
  double power_w = 0;
  usual_w_.clear();
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    usual_w_.push_back(appetites_[gpu].range().lowest_w);
    power_w += gpus[gpu].signals.power_w.value_or(usual_w_.back());
  }
  if (is_urgent) brake_.apply_fully(now_s);
  brake_.see(now_s, power_w, budget_w_, std::ranges::any_of(appetites_, &Appetite::is_held_down));
  give(usual_w_);
}

double PowerBudget::most_for(const Gpus& job) const {
  double found_w = 0, lowest_w = 0;
  for (const std::size_t gpu : job)
    found_w += appetites_[gpu].range().found_w, lowest_w += appetites_[gpu].range().lowest_w;
  return std::min(found_w, std::max(0.0, budget_w_ - lowest_enforced_w()) + lowest_w);
}

void PowerBudget::give(const std::vector<double>& shares_w) {
  for (std::size_t gpu = 0; gpu < rations_.size(); ++gpu) {
    const PowerRange& range = appetites_[gpu].range();
    // A bisection ends a hair below its answer, which must not cost a whole watt.
    const double whole_w = std::floor(shares_w[gpu] + 1e-6);
    const double share_w =
        shares_w[gpu] >= range.found_w ? range.found_w : std::clamp(whole_w, range.lowest_w, range.found_w);
    rations_[gpu] = {budget_w_, share_w, rations_[gpu].most_w, range.found_w};
    if (!is_enforced() && brake_.level() < 1 && range.lowest_mhz < range.top_mhz)
      rations_[gpu].ceiling_mhz = std::lerp(range.lowest_mhz, range.top_mhz, brake_.level());
    rations_[gpu].is_for_a_look = look_ && std::ranges::count(look_->gpus, gpu) > 0;
  }
}

void PowerBudget::note_most(std::span<const Consumer> gpus) {
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    const Gpus job = job_of(gpu, gpus);
    const auto count = static_cast<double>(job.size());
    double lacking_w = most_for(job);
    for (const std::size_t other : job) lacking_w -= rations_[other].share_w;
    // Each share may have been rounded down by a watt.
    Ration& ration = rations_[gpu];
    ration.most_w = lacking_w <= static_cast<double>(gpus.size())
                        ? ration.share_w
                        : std::min(ration.found_w, ration.share_w + lacking_w / count);
  }
}

}  // namespace wattune
