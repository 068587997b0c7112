#include "live/witness/witness.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

// How far a source that has passed its challenge can still be off, in Ali et al.'s recordings of an A100.
struct Reliability {
  double least_rate = 0;                     // below this it is useless
  double hidden_share = 0, most_hidden = 0;  // of the worst loss, and as a loss
  double resolution = 0;                     // of the rate
};

Reliability reliability_of(Source::Kind kind) {
  // The utilisation comes in whole per cent, and shows a memory that is nearly full as full.
  if (kind == Source::Kind::memory_utilization) return {0.15, 0.2, 1, 0.005};
  if (kind == Source::Kind::dram_activity) return {0.02, 0.1, 0.005, 0.0006};
  return {};
}

constexpr double kFollowingWeight = 0.05;
// Work that is bound by its memory may lose nothing until the clock has fallen by this much.
constexpr double kNearlyHalf = 0.45;
// The same job counts at the same rate to within this share. One that has been edited hardly ever does.
constexpr double kSameRate = 0.025;

}  // namespace

Witness::Witness(Source source, ResponsePrior prior, bool has_one_gpu)
    : source_(source), fall_(prior.fall), has_one_gpu_(has_one_gpu), response_(std::move(prior)) {}

bool Witness::weigh(const Lesson& lesson, Rung rung, std::span<const std::size_t> gpus) {
  const double deviation = response_.rate_deviation();
  if (deviation > kSameRate) return false;
  if (std::abs(std::log(response_.rate().value() / lesson.rate)) > kSameRate + kErrorsInInterval * deviation)
    return true;
  response_.recall(rung, lesson.loss);
  for (const std::size_t gpu : gpus) challenges_[gpu].see(lesson.challenge);
  return true;
}

Lesson Witness::lesson_at(Rung rung) const {
  const Stay second{rung, 1};
  Lesson lesson{
      .source = source_, .rate = response_.rate().value(), .challenge = {1, 1}, .loss = response_.total({&second, 1})};
  // Of several GPUs' challenges, the least clear one is kept.
  double least = INFINITY;
  for (const auto& [gpu, challenge] : challenges_) {
    const Gaussian share = challenge.pooled();
    if (share.mean / share.deviation < least) least = share.mean / share.deviation, lesson.challenge = share;
  }
  return lesson;
}

double Witness::see(RateSample sample, double run_start_s) {
  seen_at_s_ = sample.end_s;
  const double length_s = sample.end_s - sample.start_s;
  if (!sample.dip) interval_s_ = interval_s_ == 0 ? length_s : (3 * interval_s_ + length_s) / 4;
  double waited_s = 0;
  for (RateSample& ready : response_.admit(std::move(sample))) waited_s += learn(std::move(ready), run_start_s);
  return waited_s;
}

void Witness::take_as_reference(const RateSample& sample) {
  reference_ = {sample.end_s, std::max(0.0, -response_.surprise(sample).value_or(Gaussian{}).mean)};
  if (sample.divisor) divisor_ = sample.divisor;
}

// Traffic has to fall by itself, and not merely beside a utilisation that rises. Near a gap that rise cannot be seen,
// so the dipped GPU is taken to have become fully busy.
double Witness::rise_of_divisor(const RateSample& sample) const {
  if (sample.divisor && divisor_) return std::max(0.0, std::log(*sample.divisor / *divisor_));
  if (sample.dip.value().gpu != source_.number) return 0;
  return std::max(0.0, -std::log(divisor_.value_or(sample.usual_divisor))) * sample.dip_s / sample.seconds;
}

// Two kinds of work that look alike can differ in their traffic by as much as a dip shows. A sensor therefore answers
// only after a sample from the same run, and whatever that fell short by may not have been the dip's doing.
std::optional<Gaussian> Witness::answer_to_dip(const RateSample& sample, double run_start_s) const {
  const auto [gpu, rung, base] = sample.dip.value();
  const double could_lose = sample.dip_s / sample.seconds * (fall_[rung] - fall_[base]) / (1 - fall_[base]);
  std::optional<Gaussian> off = response_.surprise(sample);
  if (!off || could_lose <= 0) return std::nullopt;
  if (!source_.counts_work()) {
    if (!reference_ || reference_->end_s <= run_start_s) return std::nullopt;
    off = {off->mean + rise_of_divisor(sample), std::max(off->deviation, reference_->shortfall)};
  }
  return Gaussian{-std::expm1(off->mean) / could_lose, off->deviation / could_lose};
}

double Witness::learn(RateSample sample, double run_start_s) {
  // Whether the GPU works is seen only now and then. That noise would pass for evidence that the clock does nothing, so
  // the usual share of working time stands in for the sample's own.
  const double share = seconds_in(sample.stays) / sample.seconds;
  working_share_ = std::lerp(working_share_.value_or(share), share, kFollowingWeight);
  for (Stay& stay : sample.stays) stay.seconds *= *working_share_ / share;
  sample.dip_s *= *working_share_ / share;
  if (!sample.dip) take_as_reference(sample);
  if (sample.dip && sample.dip_s > 0) {
    const auto [gpu, rung, base] = *sample.dip;
    if (const auto share_lost = answer_to_dip(sample, run_start_s)) challenges_[gpu].see(*share_lost);
    dipped_at_s_[gpu] = sample.end_s;
    if (!has_one_gpu_) return 0;
    std::ranges::find(sample.stays, base, &Stay::rung)->seconds -= sample.dip_s;
    std::erase_if(sample.stays, [](const Stay& stay) { return stay.seconds < 1e-9; });
    add_stay(sample.stays, rung, sample.dip_s);
  }
  if (response_.learn(sample)) return sample.waited_s;
  // A dip holds other GPUs up only at the end of their step, so a stall soon after it may be its answer.
  for (const auto& [gpu, at_s] : dipped_at_s_) {
    const bool may_be_answer = !has_one_gpu_ && sample.end_s < at_s + kLongestSharedStepS;
    if (may_be_answer && challenge_on(gpu).verdict() == Challenge::Verdict::failed) challenges_.erase(gpu);
  }
  return 0;
}

// A dip can be passed by chance, as when the work changes during it. A long stay at a clock as low then shows that.
bool Witness::is_refuted() const {
  const double fall = fall_[response_.lowest_held()];
  if (uses_slack_ || fall < kNearlyHalf) return false;
  const Stay stay{response_.lowest_held(), 1 / fall};
  return Challenge::is_refuted_by(response_.total({&stay, 1}));
}

bool Witness::is_ready() const { return response_.rate() > reliability_of(source_.kind).least_rate; }

Challenge Witness::challenge_on(std::size_t gpu) const {
  const auto found = challenges_.find(gpu);
  return found == challenges_.end() ? Challenge() : found->second;
}

// The job's own calls of `step` need no challenge.
bool Witness::speaks_for(std::size_t gpu) const {
  return is_ready() && may_speak_for(gpu) &&
         (source_.kind == Source::Kind::steps ||
          (challenge_on(gpu).verdict() == Challenge::Verdict::passed && !is_refuted()));
}

bool Witness::is_believed() const {
  return speaks_for(source_.number) ||
         std::ranges::any_of(challenges_, [&](const auto& entry) { return speaks_for(entry.first); });
}

double Witness::hidden_loss(double worst_loss) const {
  const Reliability reliability = reliability_of(source_.kind);
  return std::hypot(std::min(reliability.hidden_share * worst_loss, reliability.most_hidden),
                    std::min(worst_loss, reliability.resolution / response_.rate().value_or(1)));
}

Testimony Witness::testimony_on(std::span<const Stay> stays) const {
  const auto [shown_s, deviation_s] = response_.total(stays);
  double hidden_s = 0;
  for (const auto& [rung, seconds] : stays) hidden_s += seconds * hidden_loss(fall_[rung]);
  // No job gains from a lower clock, so a witness that says so shows how far off it can be.
  return {shown_s, std::max(std::hypot(kErrorsInInterval * deviation_s, hidden_s), -2 * shown_s)};
}

Testimony Testimony::with(const Testimony& other) const {
  if (std::isinf(doubt_s) || std::isinf(other.doubt_s) || doubt_s + other.doubt_s == 0)
    return doubt_s < other.doubt_s ? *this : other;
  const double both_s = std::hypot(doubt_s, other.doubt_s);
  return {std::lerp(shown_s, other.shown_s, std::pow(doubt_s / both_s, 2)), doubt_s * other.doubt_s / both_s};
}

// Only a witness that is sure of it can show more than the clock bound.
Estimate Testimony::lost_s(double worst_s) const {
  const double most_s = shown_s - doubt_s > worst_s ? shown_s : worst_s;
  const auto possible = [&](double seconds) { return std::clamp(seconds, 0.0, most_s); };
  return {possible(shown_s), std::min(possible(shown_s - doubt_s), worst_s), possible(shown_s + doubt_s)};
}

}  // namespace wattune
