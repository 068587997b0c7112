#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "device/nvidia/gpm.hpp"
#include "meter/activity.hpp"
#include "meter/energy_window.hpp"

namespace wattune {

// Polls GPUs and the CPU on a thread of its own, and measures any number of spans, which may overlap.
class Meter {
 public:
  using SpanId = std::size_t;

  explicit Meter(std::vector<Gpu> gpus);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  // Returns just after the sensors' next update, where a span's start is known best.
  void wait_for_update();

  enum class Around { rest, more_work };
  SpanId open(Around around = Around::rest);
  void close(SpanId id);

  // Waits until the sensors have shown all of a closed span. Gives its wall time, energies and GPU readings.
  Measurement take(SpanId id);

  bool has_settled(SpanId id) const;
  void discard(SpanId id);

  // The GPUs' power since the last call, roughly: no edges are corrected. It never waits for the driver.
  double take_mean_power_w();

  // With only the device, the machine and the time of day.
  Measurement blank_measurement() const;

  bool gpu_lost() const;
  const std::vector<Gpu>& gpus() const { return gpus_; }

 private:
  struct Span {
    double start_s = 0;
    std::optional<double> end_s;
    std::optional<double> cpu_start_j;
    std::optional<double> cpu_end_j;
    std::vector<EnergyWindow> windows;
    std::vector<Activity> activities;
    std::vector<std::optional<double>> start_power_w;
    std::vector<GpmSample> gpm_start, gpm_end;

    bool settled() const;
  };

  struct Drawn {
    double energy_j = 0, time_s = 0;
  };

  void sample_until_stopped();
  void record(std::size_t gpu, const PowerPoll& poll, const std::optional<GpuState>& state);
  bool near_an_edge() const;
  std::vector<GpmSample> sample_gpm() const;

  std::vector<Gpu> gpus_;
  std::vector<bool> has_gpm_;
  double fine_interval_s_ = 1;
  double cruise_interval_s_ = 1;

  mutable std::mutex mutex_;
  std::condition_variable changed_;  // wakes the sampler
  std::condition_variable sampled_;  // wakes those who wait for it
  std::vector<std::deque<PowerPoll>> recent_;
  std::vector<double> last_update_s_;
  std::vector<Drawn> drawn_;
  std::map<SpanId, Span> spans_;
  SpanId next_id_ = 0;
  double next_state_s_ = 0;
  int waiting_for_update_ = 0;
  bool sample_now_ = false;
  bool stopping_ = false;
  bool lost_ = false;
  std::thread sampler_;
};

// Makes a span's figures those of a share of it, such as one of its steps.
void scale_run(Measurement& run, double share);

}  // namespace wattune
