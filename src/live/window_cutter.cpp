#include "live/window_cutter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "live/witness/challenge.hpp"

namespace wattune {
namespace {

// Over less than this, the moment at which a line arrives matters more than the work.
constexpr double kShortestCountS = 0.5;
// A longer spell of idleness is taken for a pause, even between two steps.
constexpr double kLongestWaitS = 1.5;
// Where so many spells of this length in a row have all become pauses, the next is taken for one at once.
constexpr double kShortestRestS = 0.25;
constexpr int kRestsToExpectMore = 3;
// After a longer rest, one slow waking is not worth the processor time of a close watch.
constexpr double kLongestCloseWatchS = 60;
constexpr std::size_t kMostCounters = 16;
// With less work than this, a reading shows mostly the waiting.
constexpr double kLeastWorkingShare = 0.35;
// Above this utilisation, the gaps are those between kernels. Below it the GPU has time to spare, and may move the same
// bytes at any clock.
constexpr double kFullyBusy = 0.85;

}  // namespace

void WindowCutter::Mean::add(std::optional<double> value, double weight_s) {
  if (value) sum += *value * weight_s, seconds += weight_s;
}

std::optional<double> WindowCutter::Mean::value() const {
  return seconds > 0 ? std::optional(sum / seconds) : std::nullopt;
}

void WindowCutter::Readings::add(const Readings& more) {
  for (const auto part : {&Readings::power_w, &Readings::busy, &Readings::memory, &Readings::dram, &Readings::working})
    (this->*part).add((more.*part).value(), (more.*part).seconds);
}

std::optional<double> WindowCutter::Readings::working_power_w(std::optional<double> idle_w) const {
  const double share = working.value().value_or(0), mean_w = power_w.value().value_or(0);
  if (share < kLeastWorkingShare) return std::nullopt;
  const double watts =
      idle_w ? (mean_w - *idle_w * (1 - share)) / share : mean_w / std::lerp(kUsualIdlePowerShare, 1, share);
  return watts > 0 ? std::optional(watts) : std::nullopt;
}

std::optional<double> WindowCutter::Readings::memory_while_busy() const {
  const double busy_share = busy.value().value_or(0);
  if (memory.seconds == 0 || busy_share < kLeastWorkingShare) return std::nullopt;
  return memory.sum / memory.seconds / busy_share;
}

std::optional<double> WindowCutter::Readings::dram_while_busy() const {
  const double busy_share = busy.value().value_or(0);
  if (dram.seconds == 0 || busy_share < kLeastWorkingShare) return std::nullopt;
  return dram.sum / dram.seconds / std::min(1.0, busy_share / kFullyBusy);
}

WindowCutter::WindowCutter(const Card& card, std::vector<std::size_t> gpus, double start_s)
    : card_(&card),
      gpus_(std::move(gpus)),
      window_{start_s, start_s},
      in_window_(gpus_.size()),
      in_stretch_(gpus_.size()),
      idle_w_(gpus_.size()),
      usual_busy_(gpus_.size()),
      orders_(gpus_.size()),
      changed_at_s_(start_s - card.lag_s),
      sensors_{{start_s, start_s}} {}

void WindowCutter::expect(const Dip& dip, double until_s) {
  const Rung earlier_base = dip_ && window_.start_s <= dip_until_s_ ? dip_->base
                            : past_.empty()                         ? dip.base
                                                                    : past_.back().rung;
  dip_ = dip;
  // A power budget may hold the clock below the rung that was ordered.
  if (std::ranges::max(orders_, {}, &Order::share_w).share_w > 0) dip_->base = std::max(dip.base, earlier_base);
  dip_until_s_ = until_s;
}

void WindowCutter::ignore(Source source) {
  if (ignored_.size() >= kMostCounters && !ignored_.contains(source)) ignored_.erase(ignored_.begin());
  ignored_.insert(source);
  counters_.erase(source);
}

WindowCutter::Moment WindowCutter::moment_of(const Glance& glance) const {
  Moment moment{.is_doubtful = glance.is_doubtful};
  for (const std::size_t gpu : gpus_) {
    moment.rung = std::max(moment.rung, glance.gpus[gpu].rung);
    moment.working = std::max(moment.working, glance.gpus[gpu].working);
  }
  for (std::size_t gpu = 0; gpu < glance.gpus.size(); ++gpu) {
    if (std::ranges::count(gpus_, gpu) == 0)
      moment.others_fall += card_->ladder.fall(glance.gpus[gpu].rung, card_->ladder.mhz(kDefaultRung));
  }
  moment.is_dip = dip_ && glance.gpus[dip_->gpu].order == dip_->rung;
  return moment;
}

void WindowCutter::add(const Glance& glance) {
  const double seconds = glance.t_s - window_.end_s;
  if (seconds <= 0) return;
  lag_s_ = glance.may_lag_more ? 2 * card_->lag_s : card_->lag_s;
  const Moment moment = moment_of(glance);
  if (!moment.is_dip && glance.t_s > dip_until_s_ + glance.reaction_s + lag_s_) dip_.reset();
  const double spell_s = moment.working < 1 ? 0 : std::exchange(idle_spell_s_, 0);
  if (moment.working < 1) idled_at_s_ = glance.t_s;
  idle_spell_s_ += (1 - moment.working) * seconds;
  for (auto& [source, counter] : counters_) {
    counter.stretch.sample.waited_s += spell_s <= kLongestWaitS ? spell_s : 0;
    // The work after a rest runs at the default, so the time of the rest would pass for a slowness of that clock.
    counter.stretch.is_spoiled = counter.stretch.is_spoiled || is_resting();
  }
  for (const Mark& mark : glance.marks) take(mark, moment);
  for (auto& [source, counter] : counters_) {
    extend(counter.stretch, moment, glance.t_s);
    counter.worked_s += moment.working * seconds;
  }
  extend(sensors_, moment, glance.t_s);
  read_sensors(glance, moment, seconds);
  enter_time(glance, moment, seconds);
  see_rations(glance, moment, seconds);
  if (moment.is_dip) window_.dip = dip_, window_.dip_s += seconds;
  window_.is_doubtful = window_.is_doubtful || moment.is_doubtful;
  window_.end_s = glance.t_s;
}

void WindowCutter::see_rations(const Glance& glance, const Moment& moment, double seconds) {
  bool is_rationed = false;
  for (const std::size_t number : gpus_) {
    const Glimpse& gpu = glance.gpus[number];
    window_.is_granted_a_look = gpu.is_granted_a_look;
    if (!gpu.shortage) continue;
    is_rationed = is_rationed || (gpu.share_w > 0 && (gpu.rung > gpu.order || moment.is_dip));
    // A dip's clock says nothing of the one that the limit allows.
    if (moment.is_dip && window_.shortage) continue;
    Shortage& mean = window_.shortage ? *window_.shortage : window_.shortage.emplace();
    shortage_s_ += seconds;
    for (const auto part : {&Shortage::default_mhz, &Shortage::fall, &Shortage::worst_fall, &Shortage::power_fall})
      mean.*part = std::lerp(mean.*part, *gpu.shortage.*part, seconds / shortage_s_);
  }
  if (is_rationed) window_.rationed_s += moment.working * seconds;
}

bool WindowCutter::is_resting() const {
  return rest_s_ > (rests_in_a_row_ >= kRestsToExpectMore ? kShortestRestS : kLongestWaitS);
}

bool WindowCutter::awaits_waking() const {
  const bool may_wake_soon = is_resting() && rest_s_ < kLongestCloseWatchS && blind_s_ == 0;
  return rest_rung_ != kDefaultRung && (may_wake_soon || window_.end_s < waking_until_s_);
}

void WindowCutter::enter_time(const Glance& glance, const Moment& moment, double seconds) {
  if (is_resting() && moment.working > 0) {
    add_stay(window_.waking, rest_rung_, blind_s_);
    waking_until_s_ = glance.t_s + glance.reaction_s + kTickS;
  }
  if (glance.t_s < waking_until_s_) {
    // The sensors cannot tell this work from the rest before it sharply enough to learn from it.
    sensors_.is_spoiled = true;
    // The work began half a glance before it was seen, on average. The new clock may have come only just now.
    add_stay(window_.waking, std::max(rest_rung_, moment.rung), moment.working * seconds / 2);
    add_stay(window_.waking, moment.rung, moment.working * seconds / 2);
    if (moment.rung != rest_rung_) waking_until_s_ = 0;
  } else {
    add_stay(window_.work.stays, moment.rung, moment.working * seconds);
  }
  add_stay(window_.idle.stays, moment.rung, (1 - moment.working) * seconds);
  if (moment.working > 0 && rest_s_ > kShortestRestS)
    rests_in_a_row_ = rest_s_ > kLongestWaitS ? std::min(rests_in_a_row_ + 1, kRestsToExpectMore) : 0;
  rest_s_ = moment.working > 0 || moment.is_doubtful ? 0 : rest_s_ + seconds;
  if (!is_resting()) return;
  rest_rung_ = moment.rung;
  blind_s_ = 0;
  for (const std::size_t gpu : gpus_) blind_s_ = std::max(blind_s_, glance.gpus[gpu].blind_s);
}

void WindowCutter::extend(Stretch& stretch, const Moment& moment, double until_s) const {
  RateSample& sample = stretch.sample;
  const double seconds = until_s - std::exchange(sample.end_s, until_s);
  add_stay(sample.stays, moment.is_dip ? dip_.value().base : moment.rung, moment.working * seconds);
  add_stay(stretch.idle, moment.rung, (1 - moment.working) * seconds);
  stretch.others_least_fall = std::min(stretch.others_least_fall, moment.others_fall);
  stretch.others_fall_s += seconds * moment.others_fall;
  const bool is_other_dip =
      moment.is_dip && sample.dip && (sample.dip->gpu != dip_->gpu || sample.dip->base != dip_->base);
  stretch.is_spoiled = stretch.is_spoiled || moment.is_doubtful || is_other_dip;
  if (!moment.is_dip) return;
  // Under a power limit, the dip goes as deep as the work lets it.
  sample.dip = {dip_->gpu, std::max(moment.rung, sample.dip.value_or(Dip{}).rung), dip_->base};
  sample.dip_s += moment.working * seconds;
}

// A counter may be another lane's. If that was slowed at the same time, it would seem to answer this lane's dip.
bool WindowCutter::may_show_other_lane(const Stretch& stretch) const {
  const RateSample& sample = stretch.sample;
  const double others_fell_s = stretch.others_fall_s - stretch.others_least_fall * sample.seconds;
  return sample.dip && others_fell_s > Challenge::kLeastShare * sample.dip_s *
                                           card_->ladder.fall(sample.dip->rung, card_->ladder.mhz(sample.dip->base));
}

void WindowCutter::take(const Mark& mark, const Moment& moment) {
  if (ignored_.contains(mark.source)) return;
  if (counters_.size() >= kMostCounters && !counters_.contains(mark.source))
    counters_.erase(std::ranges::max_element(counters_, {}, [](const auto& entry) { return entry.second.worked_s; }));
  const auto [entry, is_new] = counters_.try_emplace(mark.source);
  Counter& counter = entry->second;
  Stretch& stretch = counter.stretch;
  if (!is_new && mark.work) {
    extend(stretch, moment, mark.t_s);
    stretch.work += *mark.work;
    counter.usual_s = next_usual_interval_s(counter.usual_s, counter.worked_s);
  }
  counter.worked_s = 0;
  RateSample& sample = stretch.sample;
  if (!is_new && mark.work) {
    sample.seconds = sample.end_s - sample.start_s;
    // A dip is judged whole, since its edges are not known sharply.
    const bool is_at_dip = moment.is_dip || (dip_ && !past_.empty() && past_.back().rung == dip_->rung);
    if (sample.seconds < kShortestCountS || stretch.work <= 0 || is_at_dip) return;
    sample.rate = stretch.work / sample.seconds;
    if (!stretch.is_spoiled && !may_show_other_lane(stretch) && !sample.stays.empty())
      window_.rates.emplace_back(mark.source, std::move(sample));
  }
  stretch = {{mark.t_s, mark.t_s}};
}

double WindowCutter::shown_working_share() const {
  Mean share;
  double left_s = card_->power_lag_s;
  for (auto past = past_.rbegin(); past != past_.rend() && left_s > 0; left_s -= past++->seconds)
    share.add(past->working, std::min(left_s, past->seconds));
  return share.value().value_or(past_.back().working);
}

void WindowCutter::read_sensors(const Glance& glance, const Moment& moment, double seconds) {
  past_.push_back({glance.t_s, seconds, moment.working, moment.rung});
  while (past_.front().t_s < window_.start_s - lag_s_) past_.pop_front();
  const double working = shown_working_share();
  window_.work.read_s += working * seconds;
  for (std::size_t i = 0; i < gpus_.size(); ++i) {
    const Glimpse& gpu = glance.gpus[gpus_[i]];
    if (const Order order{gpu.order, gpu.share_w}; std::exchange(orders_[i], order) != order)
      changed_at_s_ = glance.t_s - seconds;
    if (working == 0 && gpu.power_w && !moment.is_doubtful) idle_w_[i] = gpu.power_w;
    Readings& readings = in_window_[i];
    readings.power_w.add(gpu.power_w, seconds);
    readings.has_worked = readings.has_worked || gpu.working > 0;
    readings.busy.add(gpu.busy, seconds);
    usual_busy_[i].sum += gpu.busy.value_or(gpu.working) * seconds;
    usual_busy_[i].seconds += gpu.working * seconds;
    readings.memory.add(gpu.memory, seconds);
    readings.dram.add(gpu.dram, seconds);
    if (gpu.power_w) readings.working.add(working, seconds);
    if (gpu.working == 1) readings.mhz.add(gpu.mhz, seconds);
    const double idle_j = (1 - working) * (idle_w_[i] ? *idle_w_[i] * seconds : kUsualIdlePowerShare * gpu.joules);
    window_.idle.joules += idle_j;
    window_.work.joules += gpu.joules - idle_j;
  }
}

// However a sensor lags, its sum over a stretch is right if the clock was steady at one rung before both ends.
void WindowCutter::end_sensor_stretch() {
  Stretch stretch = std::exchange(sensors_, {{window_.end_s, window_.end_s}});
  std::vector<Readings> gpus = std::exchange(in_stretch_, std::vector<Readings>(gpus_.size()));
  if (std::exchange(orders_before_stretch_, orders_) != orders_ || stretch.is_spoiled) return;
  RateSample& sample = stretch.sample;
  sample.seconds = seconds_in(sample.stays);
  const auto with_rate = [&](double rate) { return sample.rate = rate, sample; };
  const bool has_idled = idled_at_s_ > sample.start_s - lag_s_;
  Mean working_w, all_w;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    // Near a gap, a utilisation that rises as the clock falls could not be told from traffic that falls.
    if (has_idled && gpus[i].busy.value() < kFullyBusy * gpus[i].working.value().value_or(1)) gpus[i].memory = {};
    working_w.add(gpus[i].working_power_w(idle_w_[i]), 1);
    all_w.add(gpus[i].working.sum == 0 ? gpus[i].power_w.value() : std::nullopt, 1);
    for (const auto& [kind, rate, reading] :
         {std::tuple{Source::Kind::memory_utilization, gpus[i].memory_while_busy(), gpus[i].memory.value()},
          {Source::Kind::dram_activity, gpus[i].dram_while_busy(), gpus[i].dram.value()}}) {
      // The DRAM's activity is prompt and the utilisation is late, so their ratio means nothing near a gap.
      if (!(rate > 0) || sample.seconds <= 0 || (kind == Source::Kind::dram_activity && has_idled)) continue;
      RateSample& traffic = window_.rates.emplace_back(Source{kind, gpus_[i]}, with_rate(*rate)).second;
      if (!has_idled) traffic.divisor = reading.value() / *rate;
      traffic.usual_divisor = usual_busy_[i].value().value_or(1);
    }
  }
  const auto count = static_cast<double>(gpus.size());
  if (working_w.seconds == count && sample.seconds > 0) window_.power = with_rate(working_w.sum / count);
  if (all_w.seconds == count && all_w.sum > 0)
    window_.idle_power = {sample.start_s, sample.end_s, all_w.sum / count, seconds_in(stretch.idle), stretch.idle};
}

Window WindowCutter::cut() {
  Mean power_w, memory;
  double least_share = 1;
  for (std::size_t i = 0; i < gpus_.size(); ++i) {
    const Readings readings = std::exchange(in_window_[i], {});
    in_stretch_[i].add(readings);
    window_.has_worked.push_back(readings.has_worked);
    window_.mhz = std::max(window_.mhz, readings.mhz.value());
    least_share = std::min(least_share, readings.working.value().value_or(1));
    window_.signatures.push_back({readings.working_power_w(idle_w_[i]), readings.memory_while_busy()});
    power_w.add(window_.signatures.back().power_w, 1);
    memory.add(window_.signatures.back().memory, 1);
  }
  if (seconds_in(window_.work.stays) >= kLeastWorkingShare * window_.seconds())
    window_.signature = {power_w.value(), memory.value()};
  window_.working_share = std::max(kLeastWorkingShare, least_share);
  if (!past_.empty()) {
    const auto [highest, lowest] = std::ranges::minmax(past_, {}, &Past::rung);
    std::tie(window_.highest, window_.lowest) = std::pair(highest.rung, lowest.rung);
  }
  window_.is_steady = changed_at_s_ <= window_.start_s - lag_s_;
  window_.has_caught_up =
      changed_at_s_ <= window_.end_s - lag_s_ && sensors_.sample.start_s <= window_.end_s - card_->lag_s;
  // A prompt sensor catches up even within a dip, but a dip is judged whole.
  const bool is_in_dip = dip_ && std::ranges::count(orders_, dip_->rung, &Order::rung) > 0;
  if (window_.has_caught_up && !is_in_dip) end_sensor_stretch();
  for (const auto& [source, counter] : counters_) {
    if (counter.usual_s > 0 && counter.worked_s > overdue_after_s(counter.usual_s))
      window_.overdue.emplace_back(source, counter.stretch.sample.stays);
  }
  shortage_s_ = 0;
  window_.is_resting = is_resting();
  window_.blind_s = blind_s_;
  return std::exchange(window_, {window_.end_s, window_.end_s});
}

}  // namespace wattune
