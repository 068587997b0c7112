#include "meter/meter.hpp"

#include <algorithm>
#include <cmath>

#include "device/rapl.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr double kSlowestIntervalS = 0.5;
constexpr double kCpuCounterIntervalS = 0.1;

}  // namespace

Meter::Meter(std::vector<Gpu> gpus, double cpu_share) : gpus_(std::move(gpus)), cpu_share_(cpu_share) {
  for (const Gpu& gpu : gpus_) {
    GpuMeter& meter = meters_.emplace_back(gpu);
    meter.add(gpu.device->poll(meter.wanted(monotonic_s()).reads), std::nullopt);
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

void Meter::wake_sampler() {
  sample_now_ = true;
  changed_.notify_all();
}

void Meter::wait_until_prepared() {
  std::unique_lock lock(mutex_);
  for (GpuMeter& meter : meters_) meter.prepare(monotonic_s());
  wake_sampler();
  sampled_.wait(lock, [&] { return std::ranges::all_of(meters_, &GpuMeter::is_prepared); });
}

SpanId Meter::open(Around around, const std::vector<Gpu>& gpus) {
  if (around == Around::rest) wait_until_prepared();
  // The units are sampled outside the span, and without the lock, which the sampler needs.
  Span span;
  for (const Gpu& gpu : gpus) {
    span.places.push_back(std::ranges::find(gpus_, gpu.uuid, &Gpu::uuid) - gpus_.begin());
    span.units.push_back(gpu.device->watch_units());
  }
  span.cpu_start_j = Rapl::instance().total_j();
  const std::lock_guard lock(mutex_);
  span.start_s = monotonic_s();
  for (const std::size_t place : span.places) meters_.at(place).open(next_id_, span.start_s, around);
  spans_[next_id_] = std::move(span);
  wake_sampler();
  return next_id_++;
}

void Meter::close(SpanId id) {
  std::unique_lock lock(mutex_);
  Span& span = spans_.at(id);
  span.end_s = monotonic_s();
  span.cpu_end_j = Rapl::instance().total_j();
  for (const std::size_t place : span.places) meters_[place].close(id, *span.end_s);
  wake_sampler();
  const auto units = std::exchange(span.units, {});
  lock.unlock();
  std::vector<Counters> activities;
  for (const auto& unit : units) activities.push_back(unit ? unit->so_far() : Counters{});
  lock.lock();
  spans_.at(id).unit_activities = std::move(activities);
}

bool Meter::is_settled(SpanId id) const {
  const Span& span = spans_.at(id);
  return span.end_s && std::ranges::all_of(span.places, [&](std::size_t at) { return meters_[at].has_settled(id); });
}

Measurement Meter::take(SpanId id) {
  Measurement result = blank_measurement();
  std::unique_lock lock(mutex_);
  sampled_.wait(lock, [&] { return is_settled(id); });
  Span span = std::move(spans_.extract(id).mapped());
  result.time_s = result.wall_s = span.end_s.value() - span.start_s;
  // RAPL updates every millisecond or so, and some virtual machines never move it.
  if (span.cpu_start_j && span.cpu_end_j > span.cpu_start_j) result.cpu_energy_j = *span.cpu_end_j - *span.cpu_start_j;
  for (std::size_t i = 0; i < span.places.size(); ++i) {
    const std::size_t place = span.places[i];
    result.gpus.emplace_back(meters_[place].take(id)).counters.merge(span.unit_activities.at(i));
    if (meters_[place].lost()) {
      result.status = Status::device_lost;
      result.detail = gpus_[place].label() + " was lost during the run; see dmesg";
    }
  }
  total_gpu_energy(result);
  average_gpu_counters(result);
  return result;
}

bool Meter::has_settled(SpanId id) const {
  const std::lock_guard lock(mutex_);
  return is_settled(id);
}

void Meter::discard(SpanId id) {
  const std::lock_guard lock(mutex_);
  spans_.erase(id);
  for (GpuMeter& meter : meters_) meter.discard(id);
}

double Meter::take_mean_power_w() {
  const std::lock_guard lock(mutex_);
  double power_w = 0;
  for (GpuMeter& meter : meters_) power_w += meter.take_mean_power_w();
  return power_w;
}

std::vector<GpuGlance> Meter::glances() const {
  const std::lock_guard lock(mutex_);
  std::vector<GpuGlance> all(meters_.size());
  std::ranges::transform(meters_, all.begin(), &GpuMeter::glance);
  return all;
}

void Meter::read_state(const Gpu& gpu) {
  GpuState state = gpu.device->state();
  const std::lock_guard lock(mutex_);
  meters_.at(std::ranges::find(gpus_, gpu.uuid, &Gpu::uuid) - gpus_.begin()).show(std::move(state));
}

double Meter::drawn_j() const {
  double joules = 0;
  for (const GpuGlance& glance : glances()) joules += glance.drawn_j;
  return joules;
}

double Meter::memory_s() const {
  const std::lock_guard lock(mutex_);
  double longest_s = 0;
  for (const GpuMeter& meter : meters_) longest_s = std::max(longest_s, meter.memory_s());
  return longest_s;
}

Measurement Meter::blank_measurement() const {
  return {.device = device_name_of(gpus_),
          .machine = host_name(),
          .driver = gpus_.empty() ? "" : gpus_[0].driver,
          .taken_at = utc_now()};
}

bool Meter::gpu_lost() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(meters_, &GpuMeter::lost);
}

void Meter::sample_until_stopped() {
  std::unique_lock lock(mutex_);
  double cost_s = 0, next_cpu_read_s = 0;
  for (double cpu_before_s = thread_cpu_s(); !stopping_;) {
    sample_now_ = false;
    for (std::size_t i = 0; i < gpus_.size(); ++i) {
      const GpuMeter::Wanted wanted = meters_[i].wanted(monotonic_s());
      lock.unlock();
      const auto state = wanted.state ? std::optional(gpus_[i].device->state()) : std::nullopt;
      const PowerPoll poll = gpus_[i].device->poll(wanted.reads);
      lock.lock();
      meters_[i].add(poll, state);
    }
    sampled_.notify_all();
    if (monotonic_s() >= next_cpu_read_s) {
      Rapl::instance().total_j();
      next_cpu_read_s = monotonic_s() + kCpuCounterIntervalS;
    }

    const double cpu_now_s = thread_cpu_s();
    cost_s = std::lerp(cost_s, cpu_now_s - std::exchange(cpu_before_s, cpu_now_s), 0.1);
    double next_s = meters_.empty() ? next_cpu_read_s : INFINITY;
    for (const GpuMeter& meter : meters_)
      next_s = std::min(next_s, meter.next_poll_s(std::min(cost_s / cpu_share_, kSlowestIntervalS)));
    changed_.wait_for(lock, std::chrono::duration<double>(next_s - monotonic_s()),
                      [&] { return stopping_ || sample_now_; });
  }
}

void scale_run(Measurement& run, double share) {
  std::vector figures{&run.time_s, &run.wall_s, &run.cpu_energy_j};
  for (GpuReading& gpu : run.gpus) {
    figures.insert(figures.end(), {&gpu.energy_j, &gpu.energy_error_j, &gpu.counter_energy_j, &gpu.integrated_energy_j,
                                   &gpu.working_s, &gpu.working_energy_j});
  }
  for (std::optional<double>* figure : figures) {
    if (*figure) **figure *= share;
  }
  total_gpu_energy(run);
}

}  // namespace wattune
