#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "meter/gpu_meter.hpp"

namespace wattune {

// Polls GPUs and the CPU on a thread of its own, and measures any number of spans, which may overlap.
class Meter {
 public:
  // Away from a span's edges it slows down to stay within this share of a core, however slow the driver is.
  explicit Meter(std::vector<Gpu> gpus, double cpu_share = 0.007);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  // At rest it first waits for the sensors' next update, just after which a span's start is known best.
  SpanId open(Around around = Around::rest) { return open(around, gpus_); }
  // The same, on some of the meter's GPUs.
  SpanId open(Around around, const std::vector<Gpu>& gpus);
  void close(SpanId id);

  // Waits until the sensors have shown all of a closed span. Gives its wall time, energies and GPU readings.
  Measurement take(SpanId id);

  bool has_settled(SpanId id) const;
  void discard(SpanId id);

  // The GPUs' power since the last call, roughly: no edges are corrected. It never waits for the driver.
  double take_mean_power_w();

  // In the order of `gpus`. It never waits for the driver.
  std::vector<GpuGlance> glances() const;
  double drawn_j() const;
  // Brings the state in this GPU's glance up to date. It waits for the driver.
  void read_state(const Gpu& gpu);

  // After this long, no reading in use shows what went before.
  double memory_s() const;

  // With only the device, the machine and the time of day.
  Measurement blank_measurement() const;

  bool gpu_lost() const;
  const std::vector<Gpu>& gpus() const { return gpus_; }

 private:
  struct Span {
    std::vector<std::size_t> places;  // of its GPUs among ours
    double start_s = 0;
    std::optional<double> end_s;
    std::optional<double> cpu_start_j;
    std::optional<double> cpu_end_j;
    std::vector<std::shared_ptr<UnitActivity>> units;
    std::vector<Counters> unit_activities;
  };

  void wait_until_prepared();
  bool is_settled(SpanId id) const;
  void wake_sampler();
  void sample_until_stopped();

  std::vector<Gpu> gpus_;
  double cpu_share_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;  // wakes the sampler
  std::condition_variable sampled_;  // wakes those who wait for it
  std::deque<GpuMeter> meters_;
  std::map<SpanId, Span> spans_;
  SpanId next_id_ = 0;
  bool sample_now_ = false;
  bool stopping_ = false;
  std::thread sampler_;
};

// Makes a span's figures those of a share of it, such as one of its steps.
void scale_run(Measurement& run, double share);

}  // namespace wattune
