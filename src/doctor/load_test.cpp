#include "doctor/load_test.hpp"

#include <atomic>
#include <cmath>
#include <future>

#include "base/statistics.hpp"
#include "meter/counter_edge.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"

namespace wattune {
namespace {

constexpr double kFastPollS = 0.002, kStatePollS = 0.01, kPowerPollS = 0.02, kSettlePollS = 0.1;
constexpr double kSettleS = 1.3, kPeriodTestS = 1.5, kAgreementTestS = 2, kLongestLagS = 3;
// A steady load could give the same reading twice, so the periods are measured under pulses of this length.
constexpr double kPulseS = 0.073;
// A replay's clock is a little off, and must still find the GPU at rest.
constexpr double kRestAfterS = 0.5;
constexpr int kLagRounds = 3, kCostRounds = 15;

class Tester {
 public:
  Tester(const Gpu& gpu, const std::function<void(bool)>& set_load, Clock& clock)
      : sensors_(gpu.sensors), device_(*gpu.device), set_load_(set_load), clock_(clock) {}

  LoadTest run() {
    LoadTest result;
    std::tie(result.at_rest, result.rest_w) = settle();
    pause(kRestAfterS);
    result.utilization_lag_s = utilization_lag_s();
    result.power_period_s = period_s({.instant = true}, &PowerPoll::instant_w);
    if (sensors_.has_counter) result.counter_period_s = period_s({.counter = true}, &PowerPoll::counter_j);

    set_load_(true);
    std::tie(result.under_load, result.load_w) = settle();
    if (sensors_.has_counter && sensors_.has_power) {
      for (const double rate : {0, 10, 50}) result.agreements.push_back({rate, counter_over_power(rate)});
    }
    result.call_s = call_costs();
    set_load_(false);
    return result;
  }

 private:
  void pause(double seconds) {
    throw_if_interrupted();
    clock_.sleep_for_s(seconds);
  }

  // It reads all along, so that a recording shows how the GPU got there.
  std::pair<GpuState, std::optional<double>> settle() {
    std::pair<GpuState, std::optional<double>> last;
    for (const double end_s = clock_.now_s() + kSettleS; clock_.now_s() < end_s;) {
      pause(kSettlePollS);
      last = {device_.state(), device_.poll({.instant = true}).instant_w};
    }
    return last;
  }

  // Gives how long it took, or nothing if it never came.
  std::optional<double> wait_for_utilization(bool high) {
    const double start_s = clock_.now_s();
    for (; clock_.now_s() < start_s + kLongestLagS; pause(kStatePollS)) {
      const auto utilization = device_.state().utilization;
      if (!utilization) break;
      if ((*utilization >= 0.5) == high) return clock_.now_s() - start_s;
    }
    return std::nullopt;
  }

  std::optional<double> utilization_lag_s() {
    std::optional<double> longest_s;
    for (int round = 0; round < kLagRounds; ++round) {
      set_load_(true);
      const auto lag_s = wait_for_utilization(true);
      set_load_(false);
      if (!lag_s) break;
      longest_s = std::max(longest_s, lag_s);
      wait_for_utilization(false);
      // Each round meets the driver's clock at another phase.
      pause(0.37 * *lag_s * (round + 1));
    }
    return longest_s;
  }

  std::optional<double> period_s(Reads reads, std::optional<double> PowerPoll::*reading) {
    std::vector<double> gaps_s;
    std::optional<double> value, changed_s;
    const double start_s = clock_.now_s();
    for (; clock_.now_s() < start_s + kPeriodTestS; pause(kFastPollS)) {
      set_load_(static_cast<int>((clock_.now_s() - start_s) / kPulseS) % 2 == 0);
      const PowerPoll poll = device_.poll(reads);
      if (const auto before = std::exchange(value, poll.*reading); !before || before == value) continue;
      if (changed_s) gaps_s.push_back(poll.t_s - *changed_s);
      changed_s = poll.t_s;
    }
    if (gaps_s.size() < 3) return std::nullopt;
    // An update that changes nothing hides between two others, so each gap is a whole number of periods.
    const double rough_s = quantile(gaps_s, 0.25);
    double total_s = 0, periods = 0;
    for (const double gap_s : gaps_s) total_s += gap_s, periods += std::round(gap_s / rough_s);
    return total_s / periods;
  }

  CounterEdge find_edge() {
    CounterEdge edge(clock_.now_s());
    for (edge.add(device_.poll({.counter = true}), period_); !edge.is_done();) {
      pause(kFastPollS);
      edge.add(device_.poll({.counter = true}), period_);
    }
    return edge;
  }

  std::optional<double> counter_over_power(double reads_per_s) {
    const auto from = find_edge().later();
    std::vector<double> watts;
    const double start_s = clock_.now_s();
    for (double reads = 0; clock_.now_s() < start_s + kAgreementTestS; pause(kPowerPollS)) {
      const bool is_due = (clock_.now_s() - start_s) * reads_per_s >= reads + 1;
      reads += is_due ? 1 : 0;
      if (const auto power_w = device_.poll({.power = true, .counter = is_due}).power_w) watts.push_back(*power_w);
    }
    const auto to = find_edge().earlier(period_);
    if (!from || !to || watts.empty()) return std::nullopt;
    return (to->joules - from->joules) / (to->t_s - from->t_s) / mean(watts);
  }

  std::map<std::string, double> call_costs() {
    std::map<std::string, std::function<void()>> calls{{"state", [&] { device_.state(); }},
                                                       {"processes", [&] { device_.processes(); }}};
    if (sensors_.has_power) calls["power"] = [&] { device_.poll({.power = true}); };
    if (sensors_.has_instant_power) calls["instant_power"] = [&] { device_.poll({.instant = true}); };
    if (sensors_.has_counter) calls["counter"] = [&] { device_.poll({.counter = true}); };
    if (device_.watch_units()) calls["unit_activity"] = [&] { device_.watch_units(); };
    std::map<std::string, double> costs_s;
    for (const auto& [name, call] : calls) {
      std::vector<double> times_s;
      for (int round = 0; round < kCostRounds; ++round, pause(kFastPollS)) {
        const double start_s = clock_.now_s();
        call();
        times_s.push_back(clock_.now_s() - start_s);
      }
      costs_s[name] = median(times_s);
    }
    return costs_s;
  }

  const Sensors& sensors_;
  const Device& device_;
  const std::function<void(bool)>& set_load_;
  Clock& clock_;
  CounterPeriod period_{sensors_};
};

// cuBLAS and its kind give a real job's power, but the light load needs only the driver.
std::unique_ptr<Load> best_load_on(const Gpu& gpu) {
  try {
    return gpu.device->make_load(Load::Kind::pulses);
  } catch (const Error&) {
    return gpu.device->make_load(Load::Kind::light);
  }
}

}  // namespace

LoadTest test_with_load(const Gpu& gpu, const std::function<void(bool)>& set_load, Clock& clock) {
  return Tester(gpu, set_load, clock).run();
}

LoadTest test_with_load(const Gpu& gpu) {
  const auto load = best_load_on(gpu);
  std::atomic<bool> is_on = false;
  auto test = std::async(std::launch::async, [&] {
    return test_with_load(
        gpu, [&](bool on) { is_on = on; }, real_clock());
  });
  while (test.wait_for(std::chrono::milliseconds(is_on ? 0 : 1)) != std::future_status::ready) {
    if (!is_on) continue;
    load->start();
    load->wait();
  }
  return test.get();
}

}  // namespace wattune
