// A GPU in simulated time, with the quirks of real ones.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "base/clock.hpp"
#include "device/device.hpp"
#include "device/knob_errors.hpp"

namespace wattune {

class SimulatedDevice : public Device, public std::enable_shared_from_this<SimulatedDevice> {
 public:
  static constexpr unsigned kLowestMhz = 210, kTopMhz = 1980;
  static constexpr double kIdleW = 70;

  explicit SimulatedDevice(Clock& clock) : clock_(clock) {}

  // The card.
  Sensors sensors{true, true, true, {0.1, 0.025}, 1, 0.1, 1};
  unsigned boost_mhz = kTopMhz, idle_mhz = kLowestMhz;
  std::optional<unsigned> capped_mhz;
  double phase_s = 0, true_counter_period_s = 0.1, utilization_period_s = 1 / 6.0, clock_delay_s = 0.05;
  bool has_idle_flag = true, names_boost_limit = false;
  std::vector<GpuProcess> listed;
  std::string device_file;

  // Its faults.
  double counter_gain = 1, counter_extra_w = 0, read_loss_s = 0;
  std::function<double(double t_s, double true_w)> distort = [](double, double watts) { return watts; };

  // Its knobs.
  ControlValue lock;
  unsigned limit_mw = 700'000;
  int writes = 0;
  mutable int costly_reads = 0;

  Gpu gpu() { return {0, "GPU-simulated", "Simulated", "simulated", "1", sensors, shared_from_this()}; }

  // The power from this time on. Anything above idle is work.
  void draw_from(double t_s, double watts) { steps_.push_back({t_s, watts, joules_until(t_s)}); }
  void draw(double watts) { draw_from(clock_.now_s(), watts); }

  double joules_until(double t_s) const {
    const Step& step = step_at(t_s);
    return step.joules + step.watts * (t_s - step.t_s);
  }

  // Locks arrive in their order, each after the delay that held when it was set.
  void set_lock(ControlValue value) {
    replaced_.push_back({std::exchange(lock, std::move(value)), clock_.now_s() + clock_delay_s});
  }

  PowerPoll poll(Reads reads) const override {
    PowerPoll poll{clock_.now_s()};
    const auto mean_w = [&](double window_s) {
      const double t_s = last_update_s(sensors.timing.period_s);
      return distort(t_s, std::round(1e3 * (joules_until(t_s) - joules_until(t_s - window_s)) / window_s) / 1e3);
    };
    if (reads.power) poll.power_w = mean_w(sensors.plain_timing().window_s);
    if (reads.instant) poll.instant_w = mean_w(sensors.timing.window_s);
    if (reads.counter || (reads.instant && sensors.has_instant_power)) read_counter();
    if (reads.counter) poll.counter_j = shown_j_;
    return poll;
  }

  GpuState state() const override {
    const double now_s = clock_.now_s(), shown_s = last_update_s(utilization_period_s);
    const bool busy = step_at(now_s).watts > kIdleW;
    const auto earlier = std::ranges::find_if(replaced_, [&](const Replaced& one) { return now_s < one.until_s; });
    const ControlValue& in_force = earlier != replaced_.end() ? earlier->lock : lock;
    const unsigned ceiling = in_force.empty() ? boost_mhz : std::min(boost_mhz, in_force[1]);
    const unsigned rest = std::max(idle_mhz, in_force.empty() ? 0 : in_force[0]);
    GpuState state{.utilization = 0, .core_mhz = std::min(ceiling, busy ? capped_mhz.value_or(ceiling) : rest)};
    for (int look = 0; look < 20; ++look)
      *state.utilization += step_at(shown_s - utilization_period_s * look / 20).watts > kIdleW ? 0.05 : 0;
    if (busy && state.core_mhz < ceiling) state.throttle_reasons = {"power_cap"};
    if (busy && names_boost_limit && state.core_mhz == boost_mhz) state.throttle_reasons = {kReliabilityReason};
    state.idle = has_idle_flag && !busy;
    return state;
  }

  Knobs knobs() const override {
    Knobs knobs{.power_limit = PowerLimit{200, 700, limit_mw / 1e3, limit_mw / 1e3}, .clock_delay_s = 0.06};
    for (unsigned mhz = kLowestMhz; mhz <= kTopMhz; mhz += 15) knobs.core_mhz_by_mem[2619].push_back(mhz);
    return knobs;
  }

  std::unique_ptr<UnitActivity> watch_units() const override { return nullptr; }
  std::optional<double> power_limit_w() const override { return limit_mw / 1e3; }
  std::optional<double> slowdown_temperature_c() const override { return std::nullopt; }
  std::optional<std::vector<GpuProcess>> processes() const override { return listed; }
  std::string compute_file() const override { return device_file; }
  std::optional<std::string> partitioning() const override { return std::nullopt; }
  std::unique_ptr<Load> make_load(Load::Kind /*kind*/) const override { throw device_error("it has no load"); }
  std::unique_ptr<Controls> controls() const override {
    return std::make_unique<SimulatedControls>(const_cast<SimulatedDevice&>(*this));
  }

 private:
  struct Step {
    double t_s, watts, joules;
  };

  struct Replaced {
    ControlValue lock;
    double until_s;
  };

  class SimulatedControls : public Controls {
   public:
    explicit SimulatedControls(SimulatedDevice& card) : card_(card) {}

    Snapshot plan(const Setting& setting, const Setting& /*ceiling*/) const override {
      Snapshot writes;
      if (const auto mhz = number_in(setting, kCoreMhz)) writes["lock"] = {kLowestMhz, static_cast<unsigned>(*mhz)};
      if (const auto watts = number_in(setting, kPowerLimitW)) writes["limit"] = {static_cast<unsigned>(*watts * 1e3)};
      return writes;
    }
    void write(const std::string& control, const ControlValue& value) override {
      ++card_.writes;
      control == "lock" ? card_.set_lock(value) : void(card_.limit_mw = value.at(0));
    }
    std::optional<std::string> unreadable_lock(std::string_view knob) const override {
      return knob == kCoreMhz && !avoids_lock_ ? std::optional<std::string>("lock") : std::nullopt;
    }
    void avoid(const std::string& /*control*/) override { avoids_lock_ = true; }
    Snapshot snapshot() const override { return {{"limit", {card_.limit_mw}}}; }
    Setting limits_in(const std::string& control, const ControlValue& value) const override {
      if (value.empty()) return {};
      return control == "lock" ? Setting{{kCoreMhz, 1.0 * value[1]}} : Setting{{kPowerLimitW, value[0] / 1e3}};
    }
    Availability availability(std::string_view knob) const override {
      return knob == kMemMhz || (knob == kCoreMhz && avoids_lock_) ? Availability::none : Availability::usual;
    }
    void test_permission() override {}
    std::string command_for(const std::string& control, const ControlValue& value) const override {
      return fmt::format("set {} {}", control, value.empty() ? 0 : value.back());
    }

   private:
    SimulatedDevice& card_;
    bool avoids_lock_ = false;
  };

  const Step& step_at(double t_s) const { return *(std::ranges::upper_bound(steps_, t_s, {}, &Step::t_s) - 1); }

  double last_update_s(double period_s) const {
    return phase_s + std::floor((clock_.now_s() - phase_s) / period_s) * period_s;
  }

  void read_counter() const {
    ++costly_reads;
    const double now_s = clock_.now_s(), update_s = last_update_s(true_counter_period_s);
    if (std::exchange(shown_s_, update_s) < update_s) {
      const double joules = counter_gain * joules_until(update_s) + counter_extra_w * update_s;
      shown_j_ = read_loss_s > 0 ? std::max(shown_j_ + 1e-3, joules - lost_j_) : joules;
    }
    const double until_s = now_s + read_loss_s;
    lost_j_ += step_at(now_s).watts * (until_s - std::max(now_s, std::exchange(lost_until_s_, until_s)));
  }

  Clock& clock_;
  std::vector<Step> steps_{{0, kIdleW, 0}};
  std::vector<Replaced> replaced_;
  mutable double shown_s_ = 0, shown_j_ = 0, lost_j_ = 0, lost_until_s_ = 0;
};

}  // namespace wattune
