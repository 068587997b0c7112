#include "live/work_kind.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

// Speed falls by anything from none to all of the clock's fall, and more often by most of it.
constexpr double kUsualSlope = 0.65, kSlopeDeviation = 0.45;
// Power falls steeply at first, with the voltage, and by about half in the end. An idle GPU's falls by less.
constexpr double kFinalPowerFall = 0.5, kPowerSteepness = 3, kPowerSlopeDeviation = 0.7, kIdleShareOfFall = 0.4;
// Power falls no faster than this power of the clock.
constexpr double kSteepestPower = 3.5;
// Work that reaches another clock by itself, as under a power limit, is other work.
constexpr double kClockTolerance = 0.03;
// How quickly what is remembered follows a slow change, such as the card's warming up.
constexpr double kFollowingShare = 0.2;
constexpr std::size_t kMostCounterWitnesses = 16;

}  // namespace

ResponsePrior power_prior(const Ladder& ladder, double default_mhz, bool is_working) {
  ResponsePrior prior{.slope_deviation = kPowerSlopeDeviation};
  for (Rung rung = 0; rung < ladder.size(); ++rung) {
    prior.fall.push_back(ladder.fall(rung, default_mhz));
    prior.mean.push_back(-kFinalPowerFall * std::expm1(-kPowerSteepness * prior.fall.back()) *
                         (is_working ? 1 : kIdleShareOfFall));
  }
  return prior;
}

Price price_of(const Usage& usage, const Estimate& lost_s, const Gaussian& power_fall_s, double host_power_w) {
  const double seconds = seconds_in(usage.stays);
  if (seconds <= 0) return {};
  const auto saved_j = [&](double lost, double errors) {
    const double fall_s = std::clamp(power_fall_s.mean + errors * power_fall_s.deviation, 0.0, 0.9 * seconds);
    return std::max(0.0, usage.joules) * (fall_s - lost) / (seconds - fall_s) - host_power_w * lost;
  };
  return {lost_s,
          {saved_j(lost_s.value, 0), saved_j(lost_s.high, -kErrorsInInterval), saved_j(lost_s.low, kErrorsInInterval)}};
}

Estimate unwitnessed_lost_s(std::span<const Stay> stays, const Ladder& ladder, double default_mhz) {
  double with_the_clock_s = 0;
  for (const auto& [rung, seconds] : stays) with_the_clock_s += seconds * ladder.fall(rung, default_mhz);
  return {with_the_clock_s, 0, ladder.worst_lost_s(stays, default_mhz)};
}

WorkKind::WorkKind(Account::Entry id, const Ladder& ladder, std::vector<std::size_t> gpus, const Window& first)
    : id_(id),
      ladder_(&ladder),
      gpus_(std::move(gpus)),
      default_mhz_(first.mhz.value_or(ladder.mhz(kDefaultRung))),
      signatures_(ladder.size()),
      first_signatures_(first.signatures),
      power_(power_prior(ladder, default_mhz_, true)) {
  signatures_[kDefaultRung] = first.signature.value();
}

// A figure lies between those at the nearest clocks that have been seen, and moves away from them no faster than it
// can.
std::pair<double, double> WorkKind::range_of(Figure figure, double steepest, Rung rung) const {
  const auto speed_at = [&](Rung one) { return std::pow(1 - ladder_->fall(one, default_mhz_), steepest); };
  double low = 0, high = INFINITY;
  for (Rung above = rung; above <= rung && std::isinf(high); --above) {
    if (const auto seen = signatures_[above].*figure) high = *seen, low = *seen * speed_at(rung) / speed_at(above);
  }
  for (Rung below = rung; below < signatures_.size(); ++below) {
    if (const auto seen = signatures_[below].*figure)
      return std::minmax({std::max(low, *seen), std::min(high, *seen * speed_at(rung) / speed_at(below))});
  }
  return {low, high};
}

bool WorkKind::matches(const Window& window, const Signature& tolerance) const {
  const auto is_within = [&](Figure figure, double steepest, double scale) {
    const auto seen = window.signature.value().*figure;
    const double slack = (tolerance.*figure).value_or(0) * scale / std::pow(window.working_share, 2);
    return !seen || (*seen >= range_of(figure, steepest, window.lowest).first - slack &&
                     *seen <= range_of(figure, steepest, window.highest).second + slack);
  };
  const auto is_missing = [&](Source source) {
    return witnesses_.contains(source) && witnesses_.at(source).is_believed();
  };
  const bool has_other_clock =
      window.lowest == kDefaultRung && window.mhz &&
      std::abs(*window.mhz / default_mhz_ - 1) > kClockTolerance + tolerance.power_w.value() / 2;
  return is_within(&Signature::power_w, kSteepestPower, window.signature.value().power_w.value_or(0)) &&
         is_within(&Signature::memory, 1, 1) && !has_other_clock && std::ranges::none_of(window.overdue, is_missing);
}

void WorkKind::see(const Window& window) {
  for (const auto& [rung, seconds] : window.work.stays) {
    history_.age_s += seconds;
    add_stay(history_.stays, rung, seconds);
  }
  if (window.highest == kDefaultRung && std::ranges::count(window.work.stays, kDefaultRung, &Stay::rung) > 0)
    history_.looked_at_s = history_.age_s;
  if (window.dip) {
    history_.dipped_s[window.dip->gpu] += window.dip_s;
    history_.dipped_at_s[window.dip->gpu] = history_.age_s;
  }
  if (!window.is_steady || !window.signature) return;
  for (const Figure figure : {&Signature::power_w, &Signature::memory}) {
    auto& known = signatures_[(window.highest + window.lowest) / 2].*figure;
    if (const auto seen = *window.signature.*figure) known = std::lerp(known.value_or(*seen), *seen, kFollowingShare);
  }
  if (window.lowest == kDefaultRung && window.mhz) default_mhz_ = std::lerp(default_mhz_, *window.mhz, kFollowingShare);
}

ResponsePrior WorkKind::speed_prior() const {
  ResponsePrior prior{.slope_deviation = kSlopeDeviation};
  for (Rung rung = 0; rung < ladder_->size(); ++rung) {
    prior.fall.push_back(ladder_->fall(rung, default_mhz_));
    prior.mean.push_back(kUsualSlope * ladder_->fall(slack_.rung_for(1, rung, *ladder_), default_mhz_));
  }
  return prior;
}

Witness& WorkKind::witness(Source source) {
  if (const auto found = witnesses_.find(source); found != witnesses_.end()) return found->second;
  if (witnesses_.size() >= kMostCounterWitnesses + 2 * gpus_.size()) {
    const auto worth = [](const auto& entry) {
      return std::pair(entry.second.is_believed(), entry.second.seen_at_s());
    };
    witnesses_.erase(std::ranges::min_element(witnesses_, {}, worth));
  }
  return witnesses_.try_emplace(source, source, speed_prior(), gpus_.size() == 1).first->second;
}

double WorkKind::learn(const Window& window, double from_s) {
  std::map<Source, double> waited_s;
  for (const auto& [source, sample] : window.rates) {
    if (sample.start_s >= from_s) waited_s[source] += witness(source).see(sample);
  }
  std::erase_if(witnesses_,
                [](const auto& entry) { return entry.second.has_changed() && !entry.second.is_believed(); });
  if (window.power && window.power->start_s >= from_s && !window.power->dip) {
    for (const RateSample& sample : power_.admit(*window.power)) power_.learn(sample);
    if (power_.has_changed()) power_.lose_rate();
  }
  // Several counters may cover the same waits, so only the first is asked.
  const auto counter = std::ranges::find_if(witnesses_, [&](const auto& entry) {
    const auto speaks = [&](std::size_t gpu) { return entry.second.speaks_for(gpu); };
    return entry.first.counts_work() && std::ranges::all_of(gpus_, speaks);
  });
  return counter == witnesses_.end() ? 0 : waited_s[counter->first];
}

bool WorkKind::has_changed() const {
  return std::ranges::any_of(witnesses_, [](const auto& entry) { return entry.second.has_changed(); });
}

void WorkKind::age() {
  power_.age();
  for (auto& [source, witness] : witnesses_) witness.age();
}

void WorkKind::use_slack(const SlackMap& map, std::vector<double> shares) {
  slack_ = map;
  shares_ = std::move(shares);
  std::fill(signatures_.begin() + static_cast<std::ptrdiff_t>(map.small_step) + 1, signatures_.end(), Signature{});
  power_ = Response(power_prior(*ladder_, default_mhz_, true));
  for (auto& [source, witness] : witnesses_) witness.start_again(speed_prior());
}

Rung WorkKind::rung_for(std::size_t place, Rung rung) const {
  return shares_.empty() ? rung : slack_.rung_for(shares_[place], rung, *ladder_);
}

// The witness with the lowest upper bound counts, unless another is sure of a larger loss than that.
std::pair<const Witness*, Estimate> WorkKind::judge(std::size_t gpu, std::span<const Stay> stays) const {
  std::pair<const Witness*, Estimate> sharpest{nullptr, unwitnessed_lost_s(stays, *ladder_, default_mhz_)};
  const double worst_s = sharpest.second.high;
  auto slowest = sharpest;
  for (const auto& [source, witness] : witnesses_) {
    if (!witness.speaks_for(gpu)) continue;
    const Estimate lost = witness.lost_s(stays, worst_s);
    const auto doubt_in = [](const Estimate& one) { return std::pair(one.high, -one.low); };
    if (sharpest.first == nullptr || doubt_in(lost) < doubt_in(sharpest.second)) sharpest = {&witness, lost};
    if (lost.low > slowest.second.low) slowest = {&witness, lost};
  }
  return slowest.second.low > sharpest.second.high ? slowest : sharpest;
}

Estimate WorkKind::lost_s(std::span<const Stay> stays) const {
  Estimate most;
  for (const std::size_t gpu : gpus_) {
    const Estimate own = judge(gpu, stays).second;
    most = {std::max(most.value, own.value), gpu == gpus_.front() ? own.low : std::min(most.low, own.low),
            std::max(most.high, own.high)};
  }
  return most;
}

std::optional<double> WorkKind::power_w_at(Rung rung) const {
  const Stay second{rung, 1};
  const auto default_w = power_.rate() ? power_.rate() : signatures_[kDefaultRung].power_w;
  return default_w ? std::optional(*default_w * (1 - power_fall_s({&second, 1}).mean)) : std::nullopt;
}

const Witness* WorkKind::witness_for(std::size_t gpu) const { return judge(gpu, history_.stays).first; }

}  // namespace wattune
