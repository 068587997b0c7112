// A synchronous job of many ranks in simulated time, each with the real driver.
#pragma once

#include <chrono>
#include <cmath>

#include "base/statistics.hpp"
#include "live/ranks/team_driver.hpp"
#include "rerun/run_driver.hpp"
#include "sim/simulated_gpu.hpp"

namespace wattune {

class SimulatedTeam {
 public:
  static constexpr double kWaitingW = 90;

  // One for each rank. They may be changed between runs.
  struct Rank {
    double work_s = 0;                          // of a step at the top clock
    double power_share = 1, traffic_share = 1;  // against the curve, for a stage with another kind of work
    double mhz = 0, joules = 0, memory = 0;
    std::size_t changed_at_step = 0;
    bool has_permission = true, steps = true;
    std::unique_ptr<TeamDriver> driver;
  };

  SimulatedTeam(WorkCurve curve, const std::vector<double>& work_s, std::size_t ranks_per_machine, std::uint64_t seed)
      : ranks(work_s.size()), curve_(std::move(curve)), random_(seed), heard_(work_s.size()), said_(work_s.size()) {
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      ranks[i].work_s = work_s[i];
      ranks[i].mhz = curve_.top_mhz();
      const auto make_gpus = [=, this] {
        if (!ranks[i].has_permission) throw device_error("no permission");
        return std::make_unique<Machine>(
            *this, std::span(ranks).subspan(i, i % ranks_per_machine == 0 ? ranks_per_machine : 0), i);
      };
      ranks[i].driver = std::make_unique<TeamDriver>(reduction_for(i), make_gpus, clock_, 10);
    }
  }
  SimulatedTeam(const SimulatedTeam&) = delete;
  SimulatedTeam& operator=(const SimulatedTeam&) = delete;
  ~SimulatedTeam() {
    for (Rank& rank : ranks) rank.driver.reset();
  }

  struct Totals {
    double seconds = 0, joules = 0, default_s = 0, default_j = 0;
    double driver_s = 0, leader_s = 0;  // real time in the drivers: all of them, and the leader's

    double saving() const { return 1 - joules / default_j; }
    double slowdown() const { return seconds / default_s - 1; }
  };

  Totals run(std::size_t steps, double jitter = 0.01) {
    Totals totals;
    for (const std::size_t end = step_ + steps; step_ < end; ++step_) {
      work_one_step(std::exp(jitter * gaussian_from(random_)), totals);
      for (Rank& rank : ranks) {
        const auto start = std::chrono::steady_clock::now();
        step_driver(rank);
        const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        totals.driver_s += seconds;
        if (&rank == ranks.data()) totals.leader_s += seconds;
      }
    }
    return totals;
  }

  void pause(double seconds, const std::function<void()>& meanwhile) {
    for (Rank& rank : ranks) rank.driver->pause();
    meanwhile();
    clock_.sleep_for_s(seconds);
    for (Rank& rank : ranks) rank.driver->resume();
  }

  // The best saving within the limit, with one clock for all or with one for each.
  double possible_saving(bool has_own_clocks) const {
    const double longest_s = std::ranges::max_element(ranks, {}, &Rank::work_s)->work_s;
    double least_j = INFINITY, default_j = 0;
    for (const auto& [common_mhz, common] : curve_.points()) {
      double joules = 0;
      for (const Rank& rank : ranks) {
        double own_j = INFINITY;
        for (const auto& [mhz, point] : curve_.points()) {
          if (mhz == common_mhz || (has_own_clocks && rank.work_s * point.time <= longest_s * common.time))
            own_j = std::min(own_j, step_j(rank, point, longest_s * common.time));
        }
        joules += own_j;
        if (common_mhz == curve_.top_mhz()) default_j += step_j(rank, common, longest_s);
      }
      if (common.time <= 1.05) least_j = std::min(least_j, joules);
    }
    return 1 - least_j / default_j;
  }

  std::vector<Rank> ranks;
  double latency_s = 0.01;  // of a reduction
  std::size_t reductions = 0, numbers_sent = 0;

 private:
  class Machine : public RankGpus {
   public:
    Machine(SimulatedTeam& team, std::span<Rank> ranks, std::size_t first)
        : team_(team), ranks_(ranks), first_(first) {}
    Machine(const Machine&) = delete;
    Machine& operator=(const Machine&) = delete;
    ~Machine() override {
      for (Rank& rank : ranks_) rank.mhz = team_.curve_.top_mhz();
    }

    bool is_holder() override { return !ranks_.empty(); }
    Traits traits() override { return {0.19, 0.8, kind_}; }
    void prepare(Measurement& /*as_found*/) override { kind_ = "simulated"; }
    double drawn_j() const override { return 0; }

    void open_span() override {
      edge_s_ = team_.clock_.now_s();
      for (Rank& rank : ranks_) rank.joules = rank.memory = 0;
    }
    void close_span() override {
      const double seconds = team_.clock_.now_s() - std::exchange(edge_s_, team_.clock_.now_s());
      span_ = {.time_s = seconds, .wall_s = seconds};
      for (const Rank& rank : ranks_) {
        span_.gpus.push_back({.uuid = name_of(rank),
                              .energy_j = rank.joules * std::exp(0.005 * gaussian_from(team_.random_)),
                              .energy_error_j = 0,
                              .core_mhz = rank.mhz,
                              .counters = {{"mem_util_pct", std::round(rank.memory / seconds)}}});
      }
      total_gpu_energy(span_);
    }
    std::optional<Measurement> take_span() override {
      return team_.clock_.now_s() >= edge_s_ + 0.1 ? std::optional(span_) : std::nullopt;
    }

    void apply(const GpuClocks& clocks, const Setting& setting, const Setting& as_found) override {
      for (Rank& rank : ranks_) {
        const double mhz =
            number_in(clocks.changes_for(name_of(rank), setting, as_found), kCoreMhz).value_or(team_.curve_.top_mhz());
        rank.mhz = std::prev(team_.curve_.points().upper_bound(mhz))->first;
        rank.changed_at_step = team_.step_;
      }
    }
    LoopController begin_tuning(const Measurement& /*as_found*/, double worked_s) override {
      const std::vector<Setting> settings = team_.curve_.settings();
      return {knob_tuning(TuningProblem::Kind::live, settings, settings.front(), {}, {}), worked_s};
    }

   private:
    std::string name_of(const Rank& rank) const { return std::to_string(first_ + (&rank - ranks_.data())); }

    SimulatedTeam& team_;
    std::span<Rank> ranks_;
    std::size_t first_;
    std::string kind_;
    double edge_s_ = 0;
    Measurement span_;
  };

  struct Round {
    Reduction::Numbers numbers;
    std::size_t ranks = 0;
    double done_at_s = INFINITY;
  };

  Reduction reduction_for(std::size_t rank) {
    const auto start = [=, this](const Reduction::Numbers& own) {
      Round& round = rounds_[said_[rank]++];
      if (round.ranks++ == 0) {
        round.numbers = own;
        ++reductions;
        numbers_sent = std::max(numbers_sent, own.sums.size() + own.maxima.size());
      } else {
        std::ranges::transform(own.sums, round.numbers.sums, round.numbers.sums.begin(), std::plus{});
        std::ranges::transform(own.maxima, round.numbers.maxima, round.numbers.maxima.begin(), std::ranges::max);
      }
      if (round.ranks == ranks.size()) round.done_at_s = clock_.now_s() + latency_s;
    };
    const auto poll = [=, this]() -> std::optional<Reduction::Numbers> {
      if (clock_.now_s() < rounds_[heard_[rank]].done_at_s) return std::nullopt;
      return rounds_[heard_[rank]++].numbers;
    };
    return {static_cast<int>(rank), static_cast<int>(ranks.size()), start, poll};
  }

  static double step_j(const Rank& rank, const WorkCurve::Point& point, double step_s) {
    return rank.work_s * point.time * (rank.power_share * point.power_w - kWaitingW) + step_s * kWaitingW;
  }

  void work_one_step(double size, Totals& totals) {
    double step_s = 0, default_s = 0;
    for (const Rank& rank : ranks) {
      step_s = std::max(step_s, rank.work_s * curve_.at(rank.mhz).time);
      default_s = std::max(default_s, rank.work_s);
    }
    for (Rank& rank : ranks) {
      const WorkCurve::Point& point = curve_.at(rank.mhz);
      rank.joules += size * step_j(rank, point, step_s);
      rank.memory += size * rank.work_s * point.time * point.memory_percent * rank.traffic_share;
      totals.joules += size * step_j(rank, point, step_s);
      totals.default_j += size * step_j(rank, curve_.at(curve_.top_mhz()), default_s);
    }
    totals.seconds += size * step_s;
    totals.default_s += size * default_s;
    clock_.sleep_for_s(size * step_s);
  }

  // As a Tuner does.
  static void step_driver(Rank& rank) {
    if (!rank.driver || !rank.steps) return;
    try {
      if (rank.driver->step(1) && rank.driver->progress().has_ended) rank.driver.reset();
    } catch (const Error&) {
      rank.driver.reset();
    }
  }

  WorkCurve curve_;
  std::mt19937_64 random_;
  SimulatedClock clock_;
  std::size_t step_ = 0;
  std::map<std::size_t, Round> rounds_;
  std::vector<std::size_t> heard_, said_;
};

}  // namespace wattune
