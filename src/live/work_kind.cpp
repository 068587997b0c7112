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
// A sensor that samples only moments can beat against a job's steps by up to this share.
constexpr double kWidestPowerSpread = 0.25;
// How quickly what is remembered follows a slow change, such as the card's warming up.
constexpr double kFollowingShare = 0.2;
constexpr std::size_t kMostCounterWitnesses = 16;

bool is_near(std::optional<double> one, std::optional<double> other, double allowed) {
  return one && other ? std::abs(*one - *other) <= allowed : one == other;
}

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
      shortage_(first.shortage.value_or(Shortage{})),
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
  const auto is_within = [&](Figure figure, double steepest, double allowed) {
    const auto seen = window.signature.value().*figure;
    const double slack = allowed / std::pow(window.working_share, 2);
    return !seen || (*seen >= range_of(figure, steepest, window.lowest).first - slack &&
                     *seen <= range_of(figure, steepest, window.highest).second + slack);
  };
  const bool has_other_clock =
      window.lowest == kDefaultRung && window.mhz &&
      std::abs(*window.mhz / default_mhz_ - 1) > kClockTolerance + tolerance.power_w.value() / 2;
  // A GPU that waits in every step has a power that changes faster than some sensors can follow, and they may show
  // any part of the step for a long time. Such work has a counter, which tells with the traffic when it has changed.
  const double allowed_w =
      std::max(tolerance.power_w.value(), power_spread_) * window.signature.value().power_w.value_or(0);
  return (slack_.least_share < 1 || is_within(&Signature::power_w, kSteepestPower, allowed_w)) &&
         is_within(&Signature::memory, 1, tolerance.memory.value()) && !has_other_clock && !misses_a_counter(window);
}

bool WorkKind::misses_a_counter(const Window& window) const {
  return std::ranges::any_of(window.overdue, [&](const auto& overdue) {
    return witnesses_.contains(overdue.first) && witnesses_.at(overdue.first).is_believed();
  });
}

bool WorkKind::overlaps(const Signature& other, const Signature& tolerance) const {
  const Signature& own = signatures_[kDefaultRung];
  return is_near(own.power_w, other.power_w,
                 tolerance.power_w.value() * (own.power_w.value_or(0) + other.power_w.value_or(0))) &&
         is_near(own.memory, other.memory, 2 * tolerance.memory.value());
}

void WorkKind::excuse(const Window& window, Signature tolerance) {
  const double wider = 2 * std::max(tolerance.power_w.value(), power_spread_);
  tolerance.power_w = kWidestPowerSpread;
  if (matches(window, tolerance)) power_spread_ = std::min(wider, kWidestPowerSpread);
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
  if (window.lowest != kDefaultRung) return;
  default_mhz_ = std::lerp(default_mhz_, window.mhz.value_or(default_mhz_), kFollowingShare);
  shortage_ = window.shortage.value_or(Shortage{});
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

void WorkKind::recall(std::span<const Lesson> lessons, const Signature& tolerance) {
  const Signature& own = signatures_[kDefaultRung];
  std::ranges::copy_if(lessons, std::back_inserter(lessons_), [&](const Lesson& lesson) {
    return lesson.gpus == gpus_.size() && is_near(lesson.default_mhz, default_mhz_, kClockTolerance * default_mhz_) &&
           ladder_->fall(ladder_->nearest(lesson.mhz), default_mhz_) > 0 &&
           is_near(lesson.signature.power_w, own.power_w, tolerance.power_w.value() * own.power_w.value_or(0)) &&
           is_near(lesson.signature.memory, own.memory, tolerance.memory.value());
  });
}

std::optional<Lesson> WorkKind::lesson() const {
  const Witness* counter = counter_for(gpus_.front());
  const auto below_default_s = [](const Stay& stay) { return stay.rung == kDefaultRung ? 0 : stay.seconds; };
  const auto held = std::ranges::max_element(history_.stays, {}, below_default_s);
  // Which GPU waits may differ in the next run.
  if (counter == nullptr || held->rung == kDefaultRung || slack_.least_share < 1 ||
      !std::ranges::all_of(gpus_, [&](std::size_t gpu) { return counter->speaks_for(gpu); }))
    return std::nullopt;
  Lesson lesson = counter->lesson_at(held->rung);
  lesson.signature = signatures_[kDefaultRung];
  lesson.default_mhz = default_mhz_;
  lesson.gpus = gpus_.size();
  lesson.mhz = ladder_->mhz(held->rung);
  return lesson;
}

double WorkKind::learn(const Window& window, double from_s) {
  std::map<Source, double> waited_s;
  for (const auto& [source, sample] : window.rates) {
    if (sample.start_s >= from_s) waited_s[source] += witness(source).see(sample, from_s);
  }
  std::erase_if(lessons_, [&](const Lesson& lesson) {
    const auto found = witnesses_.find(lesson.source);
    return found != witnesses_.end() && found->second.weigh(lesson, ladder_->nearest(lesson.mhz), gpus_);
  });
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
  // Half the power is taken to be that of GPUs which never wait, and so go down last.
  const ResponsePrior together = power_prior(*ladder_, default_mhz_, true);
  ResponsePrior prior = together;
  for (Rung rung = 0; rung < ladder_->size(); ++rung) {
    const Rung busiest = map.rung_for(1, rung, *ladder_);
    prior.mean[rung] = (together.mean[rung] + together.mean[busiest]) / 2;
    prior.fall[rung] = (together.fall[rung] + together.fall[busiest]) / 2;
  }
  power_ = Response(std::move(prior));
  for (auto& [source, witness] : witnesses_) witness.use_slack(speed_prior());
}

Rung WorkKind::rung_for(std::size_t place, Rung rung) const {
  return shares_.empty() ? rung : slack_.rung_for(shares_[place], rung, *ladder_);
}

// Of the believed witnesses, the sharpest counter and the sharpest sensor count. Two counters, or two sensors, would
// share their errors. Any witness that is sure of a larger loss overrules them, since bad news needs no challenge.
std::pair<const Witness*, Estimate> WorkKind::judge(std::size_t gpu, std::span<const Stay> stays) const {
  const Witness* sharpest = nullptr;
  Testimony counter, sensor, slowest{.doubt_s = 0};
  for (const auto& [source, witness] : witnesses_) {
    if (!witness.is_ready() || !witness.may_speak_for(gpu)) continue;
    if (witness.challenge_on(gpu).verdict() == Challenge::Verdict::failed && !witness.speaks_for(gpu)) continue;
    const Testimony own = witness.testimony_on(stays);
    if (own.shown_s - own.doubt_s > slowest.shown_s - slowest.doubt_s) slowest = own;
    if (!witness.speaks_for(gpu)) continue;
    if (own.doubt_s < std::min(counter.doubt_s, sensor.doubt_s)) sharpest = &witness;
    if (Testimony& best = source.counts_work() ? counter : sensor; own.doubt_s < best.doubt_s) best = own;
  }
  const Estimate unwitnessed = unwitnessed_lost_s(stays, *ladder_, default_mhz_);
  const Testimony both = sharpest != nullptr ? counter.with(sensor) : Testimony{unwitnessed.high, 0};
  // This is asked anew for every window, so a noisy witness would otherwise overrule a sharp one by chance.
  const double doubts = sharpest != nullptr ? Challenge::kDeviationsToPass / kErrorsInInterval : 1;
  if (slowest.shown_s > std::max(0.0, both.shown_s + doubts * std::hypot(both.doubt_s, slowest.doubt_s)))
    return {sharpest, slowest.lost_s(unwitnessed.high)};
  return {sharpest, sharpest != nullptr ? both.lost_s(unwitnessed.high) : unwitnessed};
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

const Witness* WorkKind::counter_for(std::size_t gpu) const {
  const Witness* quietest = nullptr;
  for (const auto& [source, witness] : witnesses_) {
    if (source.counts_work() && witness.speaks_for(gpu) && (quietest == nullptr || witness.noise() < quietest->noise()))
      quietest = &witness;
  }
  return quietest;
}

const Witness* WorkKind::witness_for(std::size_t gpu) const { return judge(gpu, history_.stays).first; }

}  // namespace wattune
