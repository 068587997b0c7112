#include "meter/activity.hpp"

#include <algorithm>

namespace wattune {
namespace {

constexpr double kBusyPowerRatio = 1.2;
// Work that begins late in one of the utilisation's windows shows only in the next.
constexpr double kLagsToConfirm = 1.2;

std::optional<double> median_of(const std::map<unsigned, std::size_t>& counts) {
  std::size_t total = 0;
  for (const auto& [value, count] : counts) total += count;
  std::size_t seen = 0;
  for (const auto& [value, count] : counts) {
    seen += count;
    if (2 * seen > total) return value;
  }
  return std::nullopt;
}

}  // namespace

void Activity::add(double t_s, const GpuState& state, std::optional<double> power_w) {
  add_utilization(t_s, state);
  if (const auto block = blocks_.add(t_s, state, power_w)) signature_.widen(*block);
  peak_temperature_c_ = std::max(peak_temperature_c_, state.temperature_c);
  const bool is_first = busy_.samples + idle_.samples == 0 && unconfirmed_.empty();
  if (!rest_w_ || (is_first && power_w && power_w < rest_w_)) rest_w_ = power_w;
  const Sample sample{t_s, state, power_w};
  if (!state.utilization) return count(sample, rest_w_ && power_w > kBusyPowerRatio * *rest_w_);
  if (state.idle || state.is_working()) {
    count_unconfirmed(!state.idle);
    unconfirmed_follow_idle_ = state.idle;
    return count(sample, !state.idle);
  }
  unconfirmed_.push_back(sample);
  for (; unconfirmed_.front().t_s < t_s - kLagsToConfirm * sensors_.utilization_lag_s; unconfirmed_.pop_front()) {
    count(unconfirmed_.front(), false);
    unconfirmed_follow_idle_ = false;
  }
}

// Until it first moves, the utilisation is that of whatever ran before the span.
void Activity::add_utilization(double t_s, const GpuState& state) {
  const std::pair both{state.utilization, state.memory_utilization};
  stale_utilization_ = stale_utilization_.value_or(both);
  if (!utilization_is_fresh_ && (both != stale_utilization_ || t_s > start_s_ + sensors_.utilization_lag_s)) {
    utilization_is_fresh_ = true;
    utilizations_.clear();
  }
  for (const auto& [name, fraction] : {std::pair{"gpu_util_pct", both.first}, {"mem_util_pct", both.second}}) {
    if (!fraction) continue;
    Mean& mean = utilizations_[name];
    mean.sum += 100 * *fraction;
    ++mean.count;
  }
}

void Activity::count_unconfirmed(bool work_is_confirmed) {
  if (unconfirmed_.empty()) return;
  bool busy = work_is_confirmed && unconfirmed_follow_idle_;
  for (const Sample& sample : std::exchange(unconfirmed_, {})) {
    busy = busy || (rest_w_ && sample.power_w > kBusyPowerRatio * *rest_w_);
    const auto lowest_w = sample.power_w ? std::min(rest_w_, sample.power_w) : rest_w_;
    count(sample, busy);
    rest_w_ = lowest_w;
  }
}

void Activity::count(const Sample& sample, bool busy) {
  Tally& tally = busy ? busy_ : idle_;
  ++tally.samples;
  if (sample.state.core_mhz) ++tally.core_mhz[*sample.state.core_mhz];
  if (sample.state.mem_mhz) ++tally.mem_mhz[*sample.state.mem_mhz];
  tally.throttle_reasons.insert(sample.state.throttle_reasons.begin(), sample.state.throttle_reasons.end());

  const double change_s = (last_counted_s_ + sample.t_s) / 2;
  if (busy && !work_start_s_) work_start_s_ = idle_.samples == 0 ? start_s_ : change_s;
  if (!busy && last_was_busy_) work_end_s_ = change_s;
  if (!busy && sample.power_w && sample.state.utilization) rest_w_ = sample.power_w;
  if (!work_start_s_ && sample.power_w && sample.t_s > start_s_ + sensors_.plain_timing().memory_s()) {
    lead_in_w_.sum += *sample.power_w;
    ++lead_in_w_.count;
  }
  last_counted_s_ = sample.t_s;
  last_was_busy_ = busy;
}

void Activity::fill(GpuReading& reading, const Edges& edges) {
  count_unconfirmed(false);
  const Tally& tally = busy_.samples > 0 ? busy_ : idle_;
  if (tally.samples == 0) return;
  reading.core_mhz = median_of(tally.core_mhz);
  if (!tally.core_mhz.empty()) reading.peak_core_mhz = tally.core_mhz.rbegin()->first;
  reading.mem_mhz = median_of(tally.mem_mhz);
  reading.throttle_reasons.assign(tally.throttle_reasons.begin(), tally.throttle_reasons.end());
  for (const auto& [name, mean] : utilizations_) reading.counters[name] = mean.sum / mean.count;
  reading.temperature_c = peak_temperature_c_;
  reading.busy_fraction = static_cast<double>(busy_.samples) / static_cast<double>(busy_.samples + idle_.samples);
  if (!work_start_s_) return;

  const double lead_in_s = *work_start_s_ - start_s_;
  const double tail_s = last_was_busy_ ? 0 : std::max(0.0, edges.end_s - work_end_s_.value());
  reading.working_s = edges.end_s - start_s_ - lead_in_s - tail_s;
  reading.signature = signature_;
  if (!reading.energy_j) return;
  const double lead_in_w = lead_in_w_.count > 0 ? lead_in_w_.sum / lead_in_w_.count : edges.before_w.value_or(0);
  const double working_j = *reading.energy_j - lead_in_w * lead_in_s - edges.after_w.value_or(lead_in_w) * tail_s;
  if (working_j <= 0) return;
  reading.working_energy_j = working_j;
  // A span too short for a block is known by its means. The utilisation's is right only if the work came before it too.
  if (!signature_.is_empty()) return;
  const double watts = working_j / *reading.working_s;
  reading.signature.power_w = {watts, watts};
  if (const auto memory = reading.counters.find("mem_util_pct"); edges.amid_work && memory != reading.counters.end())
    reading.signature.memory_utilization = {memory->second / 100, memory->second / 100};
}

}  // namespace wattune
