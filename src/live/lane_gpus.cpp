// How a lane's GPUs hang together: which of them wait for others, and which have a job of their own.
#include <algorithm>

#include "live/lane.hpp"

namespace wattune {

// What one kind of work has shown holds for the job's other work too.
void Lane::note_joined_gpus() {
  for (const auto& [source, witness] : kind_->witnesses()) {
    const std::vector<std::size_t> movers = gpus_where(witness, Challenge::Verdict::passed);
    for (const std::size_t one : movers) {
      for (const std::size_t other : movers) joined_.emplace(one, other);
    }
  }
}

// Until the GPUs have parted, any of them may have a job of its own, which earns nothing while it pauses.
void Lane::keep_credit_apart(const Window& window, double gained_s) {
  if (std::ranges::count(window.has_worked, true) == 0) return;
  double withheld_s = 0;
  for (std::size_t place = 0; place < gpus_.size(); ++place) {
    if (window.has_worked[place]) withheld_s = std::max(withheld_s, earned_without_s_[place]);
    if (!window.has_worked[place]) earned_without_s_[place] += gained_s;
  }
  account_.withhold(withheld_s);
}

std::vector<std::size_t> Lane::gpus_where(const Witness& witness, Challenge::Verdict verdict) const {
  std::vector<std::size_t> found;
  std::ranges::copy_if(gpus_, std::back_inserter(found),
                       [&](std::size_t gpu) { return witness.challenge_on(gpu).verdict() == verdict; });
  return found;
}

// Differences between GPUs are slack only if one counter has shown that they work on the same steps.
void Lane::look_for_slack() {
  const auto joins_them = [&](const auto& entry) {
    return std::ranges::all_of(gpus_, [&](std::size_t gpu) { return entry.second.speaks_for(gpu); });
  };
  if (gpus_.size() == 1 || kind_->slack().least_share < 1 || std::ranges::none_of(kind_->witnesses(), joins_them))
    return;
  const Signature most = most_of(kind_->first_signatures());
  double least_share = 1;
  for (const Signature& gpu : kind_->first_signatures()) least_share = std::min(least_share, working_share(gpu, most));
  use_slack(least_share);
}

void Lane::use_slack(double least_share) {
  if (kind_ == nullptr || least_share >= 1) return;
  reprice(*kind_);
  account_.close(kind_->id());
  const Signature most = most_of(kind_->first_signatures());
  std::vector<double> shares;
  for (const Signature& gpu : kind_->first_signatures()) shares.push_back(working_share(gpu, most));
  const Rung small_step = card_->ladder.safe_rung(goal_.max_slowdown.value_or(0) / 2, kind_->default_mhz());
  kind_->use_slack({least_share, small_step}, gpus_.size() > 1 ? shares : std::vector<double>{});
  // The clocks that are in force are not yet those of the map.
  run_start_s_ = last_.end_s + 2 * card_->lag_s;
}

void Lane::check_slack(bool has_moved) {
  moved_slacks_ = has_moved ? moved_slacks_ + 1 : 0;
  if (moved_slacks_ < 3 || kind_ == nullptr) return;
  moved_slacks_ = 0;
  forget(*kind_);
}

std::vector<std::size_t> Lane::independent_gpus() const {
  if (kind_ == nullptr || gpus_.size() == 1) return {};
  using Verdict = Challenge::Verdict;
  for (const auto& [source, witness] : kind_->witnesses()) {
    if (source.kind == Source::Kind::steps) return {};
  }
  for (const auto& [source, witness] : kind_->witnesses()) {
    std::vector<std::size_t> own = gpus_where(witness, Verdict::passed);
    std::vector<std::size_t> others;
    std::ranges::set_difference(gpus_, own, std::back_inserter(others));
    // A GPU with slack holds nobody up, but is held up itself. So each side has to be unmoved by the other's dips.
    const auto is_unmoved = [&](std::size_t gpu) {
      const std::vector<std::size_t>& other_side = std::ranges::count(own, gpu) > 0 ? others : own;
      const auto is_joined = [&](std::size_t other) { return joined_.contains({gpu, other}); };
      const auto stands_apart = [&](const auto& entry) {
        return entry.second.speaks_for(gpu) &&
               std::ranges::includes(gpus_where(entry.second, Verdict::failed), other_side);
      };
      return std::ranges::any_of(kind_->witnesses(), stands_apart) && std::ranges::none_of(other_side, is_joined);
    };
    if (!own.empty() && !others.empty() && std::ranges::all_of(gpus_, is_unmoved) && has_held_up_nobody()) return own;
  }
  return {};
}

// The others would have waited only at the end of the step, and the work would then have looked different.
bool Lane::has_held_up_nobody() const {
  const WorkKind::History& history = kind_->history();
  return std::ranges::all_of(gpus_, [&](std::size_t gpu) {
    const auto dipped = history.dipped_at_s.find(gpu);
    const double since_s = dipped == history.dipped_at_s.end() ? 0 : history.age_s - dipped->second;
    return since_s >= kLongestSharedStepS && run_s() >= since_s;
  });
}

std::vector<Source> Lane::counters_of(const std::vector<std::size_t>& gpus) const {
  std::vector<Source> counters;
  if (kind_ == nullptr) return counters;
  for (const auto& entry : kind_->witnesses()) {
    const auto speaks = [&](std::size_t gpu) { return entry.second.speaks_for(gpu); };
    if (entry.first.counts_work() && std::ranges::any_of(gpus, speaks)) counters.push_back(entry.first);
  }
  return counters;
}

}  // namespace wattune
