#include "meter/meter.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "device/rapl.hpp"
#include "device/selection.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr double kStateIntervalS = 0.1;
constexpr double kFirstStateAfterS = 0.02;
constexpr double kHistoryS = 0.3;
constexpr double kLongestWaitForUpdateS = 0.25;
// Away from a span's edges the sampler slows down to stay within this share of a core, however slow the driver is.
constexpr double kCpuShare = 0.007;
constexpr double kSlowestIntervalS = 0.5;
constexpr double kBusyPowerRatio = 1.2;
// The driver refreshes its GPM totals only this often.
constexpr double kShortestGpmSpanS = 0.1;

double thread_cpu_s() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

std::chrono::duration<double> seconds(double count) { return std::chrono::duration<double>(count); }

std::optional<double> energy_between(const PowerPoll& before, const PowerPoll& after) {
  if (before.counter_j && after.counter_j >= before.counter_j) return after.counter_j.value() - *before.counter_j;
  if (after.power_w) return *after.power_w * (after.t_s - before.t_s);
  return std::nullopt;
}

}  // namespace

bool Meter::Span::settled() const {
  return end_s && std::all_of(windows.begin(), windows.end(), [](const auto& window) { return window.settled(); });
}

Meter::Meter(std::vector<Gpu> gpus)
    : gpus_(std::move(gpus)), recent_(gpus_.size()), last_update_s_(gpus_.size()), drawn_(gpus_.size()) {
  for (std::size_t i = 0; i < gpus_.size(); ++i) {
    const Sensors& sensors = gpus_[i].sensors;
    fine_interval_s_ = std::min(fine_interval_s_, std::max(0.002, sensors.timing.period_s / 25));
    cruise_interval_s_ = std::min(cruise_interval_s_, sensors.timing.period_s / (sensors.has_counter ? 2 : 4));
    has_gpm_.push_back(has_gpm(gpus_[i]));
    record(i, gpus_[i].poll(), std::nullopt);
  }
  if (!gpus_.empty() || Rapl::instance().available()) sampler_ = std::thread([this] { sample_until_stopped(); });
}

Meter::~Meter() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  if (sampler_.joinable()) sampler_.join();
}

void Meter::wait_for_update() {
  if (gpus_.empty()) return;
  std::unique_lock lock(mutex_);
  // An update seen by the first fine poll could have happened at any time since the last slow one.
  const double from_s = monotonic_s() + fine_interval_s_ / 2;
  ++waiting_for_update_;
  sample_now_ = true;
  changed_.notify_all();
  sampled_.wait_for(lock, seconds(kLongestWaitForUpdateS), [&] {
    for (std::size_t i = 0; i < gpus_.size(); ++i) {
      if (gpus_[i].sensors.has_counter ? last_update_s_[i] < from_s : recent_[i].back().t_s < from_s) return false;
    }
    return true;
  });
  --waiting_for_update_;
}

Meter::SpanId Meter::open(Around around) {
  // Both GPM samples are taken outside the span, and without the lock, which the sampler needs.
  std::vector<GpmSample> gpm = sample_gpm();
  const auto cpu_j = Rapl::instance().total_j();
  const std::lock_guard lock(mutex_);
  Span& span = spans_[next_id_];
  span.start_s = monotonic_s();
  span.cpu_start_j = cpu_j;
  span.gpm_start = std::move(gpm);
  span.activities.resize(gpus_.size());
  for (std::size_t i = 0; i < gpus_.size(); ++i) {
    span.windows.emplace_back(gpus_[i].sensors, span.start_s, around == Around::more_work);
    for (const PowerPoll& poll : recent_[i]) span.windows[i].add(poll);
    span.start_power_w.push_back(recent_[i].back().power_w);
  }
  next_state_s_ = span.start_s + kFirstStateAfterS;
  return next_id_++;
}

void Meter::close(SpanId id) {
  std::unique_lock lock(mutex_);
  Span& span = spans_.at(id);
  span.end_s = monotonic_s();
  span.cpu_end_j = Rapl::instance().total_j();
  for (EnergyWindow& window : span.windows) window.close(*span.end_s);
  if (gpus_.empty()) return;
  sample_now_ = true;
  changed_.notify_all();
  if (*span.end_s - span.start_s <= kShortestGpmSpanS) return;
  lock.unlock();
  std::vector<GpmSample> gpm = sample_gpm();
  lock.lock();
  spans_.at(id).gpm_end = std::move(gpm);
}

std::vector<GpmSample> Meter::sample_gpm() const {
  std::vector<GpmSample> samples(gpus_.size());
  for (std::size_t i = 0; i < gpus_.size(); ++i) {
    if (has_gpm_[i]) samples[i] = GpmSample(gpus_[i]);
  }
  return samples;
}

Measurement Meter::take(SpanId id) {
  std::unique_lock lock(mutex_);
  sampled_.wait(lock, [&] { return spans_.at(id).settled(); });
  const Span span = std::move(spans_.extract(id).mapped());
  lock.unlock();

  Measurement result = blank_measurement();
  result.time_s = result.wall_s = span.end_s.value() - span.start_s;
  // RAPL updates every millisecond or so, and some virtual machines never move it.
  if (span.cpu_start_j && span.cpu_end_j > span.cpu_start_j) result.cpu_energy_j = *span.cpu_end_j - *span.cpu_start_j;
  for (std::size_t i = 0; i < gpus_.size(); ++i) {
    GpuReading& reading = result.gpus.emplace_back(GpuReading{gpus_[i].uuid, gpus_[i].name});
    span.windows[i].fill(reading);
    span.activities[i].fill(reading);
    if (!span.gpm_end.empty()) reading.counters.merge(span.gpm_end[i].activities_since(span.gpm_start[i]));
    if (span.windows[i].lost()) {
      result.status = Status::device_lost;
      result.detail = gpus_[i].label() + " was lost during the run; see dmesg";
    }
  }
  total_gpu_energy(result);
  average_gpu_counters(result);
  return result;
}

bool Meter::has_settled(SpanId id) const {
  const std::lock_guard lock(mutex_);
  return spans_.at(id).settled();
}

void Meter::discard(SpanId id) {
  const std::lock_guard lock(mutex_);
  spans_.erase(id);
}

double Meter::take_mean_power_w() {
  const std::lock_guard lock(mutex_);
  double power_w = 0;
  for (Drawn& drawn : drawn_) {
    if (drawn.time_s > 0) power_w += drawn.energy_j / drawn.time_s;
    drawn = {};
  }
  return power_w;
}

Measurement Meter::blank_measurement() const {
  return {.device = device_name_of(gpus_), .machine = host_name(), .driver = inventory().driver, .taken_at = utc_now()};
}

bool Meter::gpu_lost() const {
  const std::lock_guard lock(mutex_);
  return lost_;
}

void Meter::sample_until_stopped() {
  std::unique_lock lock(mutex_);
  double cost_s = 0;
  for (double cpu_before_s = thread_cpu_s(); !stopping_;) {
    const bool with_state = !spans_.empty() && monotonic_s() >= next_state_s_;
    if (with_state) next_state_s_ = monotonic_s() + kStateIntervalS - cruise_interval_s_ / 2;
    sample_now_ = false;
    for (std::size_t i = 0; i < gpus_.size(); ++i) {
      lock.unlock();
      const PowerPoll poll = gpus_[i].poll();
      const auto state = with_state ? std::optional(gpus_[i].state()) : std::nullopt;
      lock.lock();
      record(i, poll, state);
    }
    if (with_state || gpus_.empty()) Rapl::instance().total_j();
    sampled_.notify_all();

    const double cpu_now_s = thread_cpu_s();
    cost_s = std::lerp(cost_s, cpu_now_s - std::exchange(cpu_before_s, cpu_now_s), 0.1);
    const double affordable_s = std::max(cruise_interval_s_, std::min(cost_s / kCpuShare, kSlowestIntervalS));
    changed_.wait_for(lock, seconds(near_an_edge() ? fine_interval_s_ : affordable_s),
                      [&] { return stopping_ || sample_now_; });
  }
}

void Meter::record(std::size_t gpu, const PowerPoll& poll, const std::optional<GpuState>& state) {
  std::deque<PowerPoll>& recent = recent_[gpu];
  if (!recent.empty()) {
    const PowerPoll& before = recent.back();
    if (poll.counter_j != before.counter_j) last_update_s_[gpu] = poll.t_s;
    if (const auto energy_j = energy_between(before, poll)) {
      drawn_[gpu].energy_j += *energy_j;
      drawn_[gpu].time_s += poll.t_s - before.t_s;
    }
  }
  recent.push_back(poll);
  while (recent.front().t_s < poll.t_s - kHistoryS) recent.pop_front();
  lost_ = lost_ || poll.lost;
  for (auto& [id, span] : spans_) {
    span.windows[gpu].add(poll);
    const auto start_w = span.start_power_w[gpu];
    if (state && !span.end_s) span.activities[gpu].add(*state, start_w && poll.power_w > kBusyPowerRatio * *start_w);
  }
}

bool Meter::near_an_edge() const {
  return waiting_for_update_ > 0 || std::any_of(spans_.begin(), spans_.end(), [](const auto& entry) {
           const Span& span = entry.second;
           return span.end_s ? !span.settled() : monotonic_s() < span.start_s + 2 * kFirstStateAfterS;
         });
}

void scale_run(Measurement& run, double share) {
  std::vector figures{&run.time_s, &run.wall_s, &run.cpu_energy_j};
  for (GpuReading& gpu : run.gpus)
    figures.insert(figures.end(),
                   {&gpu.energy_j, &gpu.energy_error_j, &gpu.counter_energy_j, &gpu.integrated_energy_j});
  for (std::optional<double>* figure : figures) {
    if (*figure) **figure *= share;
  }
  total_gpu_energy(run);
}

}  // namespace wattune
