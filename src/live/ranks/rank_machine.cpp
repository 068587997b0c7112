#include "live/ranks/rank_machine.hpp"

#include <cmath>
#include <numeric>

namespace wattune {
namespace {

double fingerprint_of(const RankMachine::Traits& traits) {
  const std::string text =
      fmt::format("{} {} {}", traits.model, traits.card.ladder.mhz(kDefaultRung), traits.default_limit_w.value_or(0));
  const auto add = [](double sum, unsigned char letter) {
    return std::fmod(131 * sum + letter, TeamMaxima::kCeiling - 3);
  };
  return std::accumulate(text.begin(), text.end(), 0.0, add);
}

}  // namespace

Rung RankMachine::rung_for(std::size_t gpu, Freedom freedom) const {
  const auto planned = static_cast<Rung>(plan_.rung);
  if (freedom == Freedom::none) return kDefaultRung;
  if (freedom == Freedom::safe_step) return std::min(planned, static_cast<Rung>(plan_.safe_rung));
  const auto shares = shares_.find(plan_.work_kind);
  if (shares == shares_.end() || gpu >= shares->second.size()) return planned;
  return SlackMap{plan_.least_share, static_cast<Rung>(plan_.small_step)}.rung_for(shares->second[gpu], planned,
                                                                                   traits_.value().card.ladder);
}

RankMachine::Wanted RankMachine::tick(double now_s, std::span<const GpuSignals> gpus, double drawn_j,
                                      const Traits* traits) {
  const Freedom by_steps = steps_.freedom(now_s);
  steps_.take_marks();
  const std::lock_guard lock(mutex_);
  const double seconds = is_ready_ ? now_s - last_s_ : 0;
  last_s_ = now_s;
  drawn_j_ = drawn_j;
  if (traits != nullptr && !is_ready_) traits_ = *traits;
  is_ready_ = traits != nullptr;
  was_unready_ = was_unready_ || !is_ready_;
  if (!is_ready_) return {};

  const Freedom freedom = is_silent_ ? Freedom::none : by_steps;
  Wanted wanted;
  if (freedom == Freedom::full && plan_.power_limit_w > 0) wanted.power_w = plan_.power_limit_w;
  senses_.resize(gpus.size());
  sums_.resize(gpus.size());
  bool is_in_force = has_plan_;
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    const Glimpse seen = senses_[gpu].glimpse(gpus[gpu], traits->card, now_s);
    wanted.rungs.push_back(rung_for(gpu, freedom));
    senses_[gpu].order(wanted.rungs.back(), now_s);
    is_in_force = is_in_force && (seen.order == wanted.rungs.back() || traits->goes_by_reached_clock);
    is_hindered_ = is_hindered_ || (!seen.is_unhindered && seen.working == 1);
    Sums& sums = sums_[gpu];
    sums = {sums.joules + seconds * seen.power_w.value_or(0), sums.busy + seconds * seen.busy.value_or(0),
            sums.memory + seconds * seen.memory.value_or(0), sums.mhz + seconds * seen.mhz.value_or(0)};
  }
  has_arrived_ = has_arrived_ || is_in_force;
  seconds_ += seconds;
  if (freedom != Freedom::full) {
    held_back_s_ += seconds;
  } else if (!has_arrived_) {
    carried_s_ += seconds;
  }
  return wanted;
}

void RankMachine::follow(const TeamPlan& plan) {
  const std::lock_guard lock(mutex_);
  plan_ = plan;
  has_team_ = has_plan_ = true;
  is_silent_ = false;
  const Signature most{plan.most_power_w, plan.most_memory};
  const auto known = shares_.find(plan.work_kind);
  has_slack_moved_ = known != shares_.end() && has_slack_moved(known->second, reported_, most);
  if (plan.least_share >= 1 || plan.work_kind == 0 || known != shares_.end()) return;
  // A kind of work is first named just after a report on it at the default.
  if (shares_.size() > Lane::kMostKinds) shares_.erase(shares_.begin());
  for (const Signature& gpu : reported_) shares_[plan.work_kind].push_back(working_share(gpu, most));
}

void RankMachine::hold_back() {
  const std::lock_guard lock(mutex_);
  is_silent_ = true;
}

void RankMachine::report(TeamMessage& message) {
  const std::lock_guard lock(mutex_);
  auto& [sums, no_plan, maxima] = message;
  const double seconds = std::exchange(seconds_, 0), carried_s = std::exchange(carried_s_, 0),
               held_back_s = std::exchange(held_back_s_, 0);
  const std::vector<Sums> gpus = std::exchange(sums_, {});
  has_plan_ = has_arrived_ = false;
  sums.holders = 1;
  sums.drawn_j = drawn_j_;
  sums.unready_holders = std::exchange(was_unready_, !is_ready_) || seconds == 0 ? 1 : 0;
  maxima.is_hindered = std::exchange(is_hindered_, false) ? 1 : 0;
  if (sums.unready_holders > 0) return;
  sums.gpus = static_cast<double>(gpus.size());
  sums.carried = carried_s / seconds;
  sums.held_back = held_back_s / seconds;
  maxima.takes_only_safe_step = traits_.value().freedom == Freedom::full ? 0 : 1;
  maxima.has_slack_moved = has_slack_moved_ ? 1 : 0;
  maxima.kind = fingerprint_of(*traits_);
  maxima.kind_complement = TeamMaxima::kCeiling - maxima.kind;
  reported_.clear();
  for (const Sums& gpu : gpus) {
    const double power_w = gpu.joules / seconds, memory = gpu.memory / seconds;
    reported_.push_back({power_w, memory});
    sums.power_w += power_w;
    sums.memory += memory;
    sums.busy += gpu.busy / seconds;
    maxima.most_mhz = std::max(maxima.most_mhz, gpu.mhz / seconds);
    maxima.most_power_w = std::max(maxima.most_power_w, power_w);
    maxima.most_memory = std::max(maxima.most_memory, memory);
    maxima.least_power_w = std::max(maxima.least_power_w, TeamMaxima::kCeiling - power_w);
    maxima.least_memory = std::max(maxima.least_memory, TeamMaxima::kCeiling - memory);
  }
}

std::optional<RankMachine::Traits> RankMachine::traits() const {
  const std::lock_guard lock(mutex_);
  return traits_;
}

}  // namespace wattune
