#include "live/server/latency_account.hpp"

#include <algorithm>
#include <cmath>

#include "live/witness/witness.hpp"

namespace wattune {
namespace {

// A step's time grows by anything from none to all of what the clock alone would add. Near the top clock it is mostly
// little, since decoding waits for the memory and a prompt sits at the power limit.
constexpr double kUsualShareOfBound = 0.3, kShareOfBoundDeviation = 0.4;
// The present load is that of about this many samples.
constexpr double kRecentSamples = 30;
// Nearer to saturation than this, the queue depends on how long the overload lasts.
constexpr double kLargestQueueShare = 0.9;
// A sample is kept open for this long while a prompt is half done.
constexpr double kLongestSampleS = 2;
constexpr double kMostDeviationsOfOneDip = 2.1;

// The steps' loss, and what the queue adds to it, rest on a model that is good to about these shares.
constexpr double kStepDoubt = 0.1, kQueueDoubt = 0.7;
// A slower server fills its batches better, and clients that wait for it send less, so a latency may grow by this share
// less than its steps do.
constexpr double kReliefDoubt = 0.4;

Estimate with_doubt(const Estimate& of_steps, const Estimate& with_queue) {
  const double doubt = kQueueDoubt * (with_queue.value - of_steps.value) + kStepDoubt * of_steps.value;
  return {with_queue.value, std::max(0.0, with_queue.value - std::hypot(with_queue.value - with_queue.low, doubt)),
          with_queue.value + std::hypot(with_queue.high - with_queue.value, doubt)};
}

ClockRegression::Prior latency_prior(const Ladder& ladder) {
  ClockRegression::Prior prior{{}, kUsualShareOfBound, kShareOfBoundDeviation};
  for (Rung rung = 0; rung < ladder.size(); ++rung)
    prior.shape.push_back(slowdown_of(ladder.fall(rung, ladder.mhz(kDefaultRung))));
  return prior;
}

}  // namespace

LatencyAccount::LatencyAccount(LatencyKind kind, const Ladder& ladder, std::optional<double> limit)
    : kind_(kind),
      ladder_(&ladder),
      default_mhz_(ladder.mhz(kDefaultRung)),
      regression_(ladder, latency_prior(ladder)),
      account_(limit) {}

void LatencyAccount::Pending::add_large_steps(const std::map<double, double>& steps_up_to_tokens,
                                              double most_requests) {
  std::optional<double> smaller;
  for (auto bucket = steps_up_to_tokens.lower_bound(most_requests); bucket != steps_up_to_tokens.end(); ++bucket) {
    const double steps = bucket->second - std::exchange(smaller, bucket->second).value_or(bucket->second);
    large_steps += steps;
    large_step_tokens += steps * bucket->first;
  }
}

// The second term is always the one that grows when other requests are slow too.
ClockRegression::Load LatencyAccount::load_of(const Pending& sample, const Interval& interval) const {
  const double prompt = sample.prompt_tokens / sample.count, running = sample.running_before + interval.running;
  if (kind_ == LatencyKind::token) {
    // A step decodes a batch, and perhaps part of a prompt, for which all the other requests then wait.
    const double batch = std::max(1.0, running / 2);
    return {1, prompt * std::max(0.0, running - 1) / 2, batch, std::log(batch)};
  }
  // A request waits for the prompts ahead of it, for the step that is under way, and then for its own prompt.
  // In a closed loop, the rate of requests is an effect of the clock, and must not explain that effect away.
  const double others_per_s = interval.is_open() ? (sample.count - 1) / (interval.to_s - sample.from_s) : 0;
  if (kind_ == LatencyKind::first_token)
    return {1,
            std::max(1.0, prompt * prompt) * others_per_s,
            prompt,
            std::min(1.0, sample.running_before),
            sample.large_steps / sample.count,
            sample.large_step_tokens / sample.count};
  return {1, others_per_s, prompt, interval.change.output_tokens / sample.count};
}

// What other requests add is known only roughly, so a sample without any is the sharpest.
std::size_t LatencyAccount::group_of(const Pending& sample) const {
  if (kind_ == LatencyKind::token) return sample.prompt_tokens > 0 ? 1 : 0;
  return sample.count <= 1 ? (sample.running_before > 0 ? 1 : 0) : sample.count <= 3 ? 2 : 3;
}

ClockHistory::Span LatencyAccount::span_of(const Pending& sample, const Interval& interval,
                                           const ClockHistory& history) const {
  const double mean_s = sample.sum_s / sample.count;
  if (interval.change.latencies.at(kind_).come_at_request_end) {
    const auto requests = interval.change.latencies.find(LatencyKind::request);
    const bool is_known = requests != interval.change.latencies.end() && requests->second.count > 0;
    return history.between(sample.from_s - (is_known ? requests->second.sum_s / requests->second.count : sample.sum_s),
                           interval.to_s);
  }
  // A lone request on an idle server has met the clock at which the work began.
  if (kind_ != LatencyKind::token && sample.running_before == 0 && sample.count == 1 &&
      mean_s < interval.to_s - sample.from_s) {
    const double began_s = history.first_work_after(sample.from_s);
    return history.between(began_s, std::min(interval.to_s, began_s + mean_s));
  }
  return history.between(sample.from_s - mean_s, interval.to_s - mean_s / 2);
}

void LatencyAccount::see(const Interval& interval, const ClockHistory& history, double default_mhz) {
  default_mhz_ = default_mhz;
  waiting_ = interval.is_open() ? std::max(0.0, interval.change.waiting - 1) : 0;
  const Latencies& latencies = interval.change.latencies.at(kind_);
  if (!pending_ || pending_->count + pending_->prompt_tokens == 0 || kind_ == LatencyKind::token)
    pending_ = {interval.from_s, interval.running_before};
  pending_->prompt_tokens += interval.change.prompt_tokens;
  pending_->add_large_steps(interval.change.steps_up_to_tokens,
                            std::max(interval.running_before + latencies.count, interval.running));
  pending_->count += latencies.count;
  pending_->sum_s += latencies.sum_s;
  const bool has_open_prompt = kind_ == LatencyKind::first_token && interval.change.waiting > 0 &&
                               interval.to_s < pending_->from_s + kLongestSampleS;
  if (pending_->count < 1 || has_open_prompt) return;
  const Pending sample = std::exchange(pending_, std::nullopt).value();
  if (sample.sum_s <= 0) return;

  const ClockHistory::Span span = span_of(sample, interval, history);
  const ClockRegression::Load load = load_of(sample, interval);
  const double mean_s = sample.sum_s / sample.count;
  const double factor = std::max(1.0, 1 + regression_.total(span.stays).mean / span.seconds());
  const double as_if_at_default_s = mean_s / factor;
  follow_queue(queue_share_of(load, as_if_at_default_s), factor, sample, interval);
  if (kind_ == LatencyKind::token && regression_.is_ready()) {
    const double prompted = std::clamp(regression_.parts_of(load)[1] / as_if_at_default_s, 0.0, 1.0);
    prompted_share_ = std::lerp(prompted_share_, prompted, sample.sum_s / recent_sum_s_);
  }
  follow_dip(span, 1 - regression_.at_default(load) / as_if_at_default_s, regression_.noise_of(group_of(sample)));
  if (!span.dipped_gpu && !span.is_doubtful) {
    regression_.see(load, mean_s, group_of(sample), span.stays);
    ++samples_;
    default_samples_ += span.lowest() == kDefaultRung ? 1 : 0;
  }
  seen_at_s_ = interval.to_s;
  charge(span, sample.sum_s);
}

// The share of a latency that comes from other requests, and so grows when they are slow too.
double LatencyAccount::queue_share_of(const ClockRegression::Load& load, double value) const {
  const double all = regression_.at_default(load);
  if (!regression_.is_ready() || all <= 0) return 0;
  const ClockRegression::Load parts = regression_.parts_of(load);
  if (kind_ == LatencyKind::token) return (parts[1] + parts[2] + regression_.parts_of({0, 0, 0, 1})[3]) / all;
  // A queue may be left over from before, so whatever a lone request would not have taken counts.
  return 1 - (all - parts[1]) / value;
}

void LatencyAccount::follow_queue(double share, double factor, const Pending& sample, const Interval& interval) {
  const double seconds = interval.to_s - (seen_at_s_ > 0 ? seen_at_s_ : sample.from_s);
  // By Little's law, the queue's length is the waiting that is done each second. One of them may be at work already.
  if (kind_ != LatencyKind::token && interval.change.waiting > 1)
    share = std::max(share, (interval.change.waiting - 1) * (interval.to_s - sample.from_s) / sample.sum_s);

  const double kept = 1 - 1 / kRecentSamples;
  recent_count_ = kept * recent_count_ + sample.count;
  recent_sum_s_ = kept * recent_sum_s_ + sample.sum_s;
  recent_queued_s_ = kept * recent_queued_s_ + std::clamp(share, -1.0, 1.0) / factor * sample.sum_s;
  recent_s_ = kept * recent_s_ + seconds;
  flow_ = recent_sum_s_ / recent_s_;
  queue_share_ = interval.openness * std::clamp(recent_queued_s_ / recent_sum_s_, 0.0, kLargestQueueShare);
}

// `loss` is what a sample shows beyond what was expected without the dip.
void LatencyAccount::follow_dip(const ClockHistory::Span& span, double loss, double noise) {
  if (dip_ && span.dipped_gpu != dip_->gpu) {
    // A burst of requests can look like the answer to one dip, so no single dip may count for much.
    const double share = dip_->weighted_shares / dip_->weight;
    challenges_[dip_->gpu].see(
        {share, std::max(1 / std::sqrt(dip_->weight), std::abs(share) / kMostDeviationsOfOneDip)});
    dip_.reset();
  }
  const double could_lose = span.dip_s / span.seconds() * ladder_->fall(span.dip_rung, default_mhz_);
  if (!span.dipped_gpu || span.is_doubtful || !regression_.is_ready() || could_lose <= 0) return;
  if (!dip_) dip_ = {*span.dipped_gpu};
  const double weight = std::pow(could_lose / noise, 2);
  dip_->weight += weight;
  dip_->weighted_shares += weight * loss / could_lose;
}

void LatencyAccount::charge(const ClockHistory::Span& span, double sum_s) {
  const double scale = sum_s / span.seconds(), queue_factor = 1 / (1 - queue_share_);
  for (const auto& [rung, seconds] : span.stays) {
    account_.charge({}, {{{rung, scale * seconds}}}, true);
    const double loss = loss_of(std::max(0.0, regression_.change_at(rung)));
    add_stay(with_queues_, rung, scale * seconds * (loss > 0 ? with_queue(loss) / loss : queue_factor));
  }
  const double dip_lost_s = scale * span.dip_s * with_queue(ladder_->worst_loss(span.dip_rung, default_mhz_));
  account_.correct({dip_lost_s / 2, 0, dip_lost_s});
  account_.reprice({}, {with_doubt(lost_s(account_.usage_of({}).stays), lost_s(with_queues_))});
}

Estimate LatencyAccount::lost_s(std::span<const Stay> stays) const {
  double shown_s = 0;
  Stays slopes;
  for (const auto& [rung, seconds] : stays) {
    const double slowdown = std::max(-0.5, regression_.change_at(rung));
    shown_s += seconds * loss_of(slowdown);
    slopes.push_back({rung, seconds / std::pow(1 + std::max(0.0, slowdown), 2)});
  }
  const double worst_s = ladder_->worst_lost_s(stays, default_mhz_);
  // No request gains from a lower clock, so a witness that says so shows how far off it can be.
  const double doubt_s = std::max(kErrorsInInterval * regression_.total(slopes).deviation, -2 * shown_s);
  Estimate lost = Testimony{shown_s, doubt_s}.lost_s(worst_s);
  return regression_.is_ready() ? lost : Estimate{lost.value, 0, worst_s};
}

Estimate LatencyAccount::step_loss_at(Rung rung) const {
  const Stay second{rung, 1};
  return lost_s({&second, 1});
}

Estimate LatencyAccount::loss_at(Rung rung) const {
  const Estimate loss = step_loss_at(rung);
  return with_doubt(loss, {with_queue(loss.value), with_queue(loss.low), with_queue(loss.high)});
}

bool LatencyAccount::can_pay(Rung rung, double seconds) const {
  return account_.can_pay(with_queue(ladder_->worst_loss(rung, default_mhz_)), amount_in(seconds));
}

double LatencyAccount::reserve_s(Rung rung, double seconds) const {
  return std::max(0.0, -account_.earning(with_queue(ladder_->worst_loss(rung, default_mhz_)))) * amount_in(seconds);
}

Estimate LatencyAccount::slowdown() const {
  const auto [value, low, high] = account_.slowdown();
  return {value, std::max(0.0, value - std::hypot(value - low, kReliefDoubt * value)), high};
}

void LatencyAccount::age() {
  account_.close({});
  with_queues_.clear();
  regression_.age();
}

}  // namespace wattune
