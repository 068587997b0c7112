// A synchronous job of many ranks in simulated time, each with the real driver.
#pragma once

#include <chrono>
#include <cmath>

#include "base/error.hpp"
#include "live/ranks/team_driver.hpp"
#include "sim/simulated_job.hpp"

namespace wattune {

class SimulatedTeam {
 public:
  // They may be changed between runs.
  struct Rank {
    bool has_permission = true, steps = true;
    std::unique_ptr<TeamDriver> driver;
    std::weak_ptr<RankMachine> machine;
  };

  // A step takes 0.2 s on the rank whose share is 1.
  static JobPlan plan_of(const WorkCurve& curve, std::vector<double> shares) {
    return {{{std::make_shared<const WorkCurve>(curve), 100, 0.2, 0.01}}, INFINITY, std::move(shares)};
  }

  SimulatedTeam(JobPlan plan, std::size_t ranks_per_machine, std::uint64_t seed, const CardModel& model = {})
      : ranks(plan.shares.size()),
        worker(std::move(plan), model, seed),
        traits_{model.card(), "simulated"},
        ranks_per_machine_(ranks_per_machine),
        heard_(ranks.size()),
        said_(ranks.size()) {
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      const auto make_machine = [=, this] {
        if (!ranks[i].has_permission) throw device_error("no permission");
        auto machine = i % ranks_per_machine == 0 ? std::make_shared<RankMachine>() : nullptr;
        ranks[i].machine = machine;
        return machine;
      };
      ranks[i].driver = std::make_unique<TeamDriver>(reduction_for(i), make_machine, Goal{}, clock_, 10);
    }
  }
  SimulatedTeam(const SimulatedTeam&) = delete;
  SimulatedTeam& operator=(const SimulatedTeam&) = delete;
  ~SimulatedTeam() {
    for (Rank& rank : ranks) rank.driver.reset();
  }

  // Gives the truth about this time alone.
  JobTruth run(double seconds) {
    const JobTruth before = worker.truth();
    for (const double end_s = ticked_s_ + seconds; ticked_s_ < end_s - kTickS / 2;) {
      worker.run_until(ticked_s_ += kTickS, [&](int /*step*/, double /*size*/, double t_s) { step_drivers(t_s); });
      move_clock_to(ticked_s_);
      for (std::size_t first = 0; first < ranks.size(); first += ranks_per_machine_) tick_machine(first);
    }
    const JobTruth& now = worker.truth();
    return {now.seconds - before.seconds, now.joules - before.joules, now.default_s - before.default_s,
            now.default_j - before.default_j};
  }

  double mhz_of(std::size_t rank) { return worker.gpus()[rank].ceiling_mhz(); }

  std::vector<Rank> ranks;
  SimulatedWorker worker;
  double latency_s = 0.01;  // of a reduction
  std::size_t steps = 0, reductions = 0, numbers_sent = 0;
  double driver_s = 0, leader_s = 0;  // real time in the drivers: all of them, and the leader's

 private:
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

  // A machine that is gone has put its GPUs back.
  void tick_machine(std::size_t first) {
    const std::span<SimulatedGpu> gpus = std::span(worker.gpus()).subspan(first, ranks_per_machine_);
    std::vector<Rung> rungs(gpus.size(), kDefaultRung);
    if (const auto machine = ranks[first].machine.lock()) {
      std::vector<GpuSignals> signals;
      double drawn_j = 0;
      for (SimulatedGpu& gpu : gpus) drawn_j += signals.emplace_back(gpu.signals()).drawn_j;
      rungs = machine->tick(clock_.now_s(), signals, drawn_j, &traits_).rungs;
    }
    for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) gpus[gpu].set_ceiling(traits_.card.ladder.mhz(rungs[gpu]));
  }

  void move_clock_to(double t_s) { clock_.sleep_for_s(t_s - std::exchange(clock_s_, t_s)); }

  void step_drivers(double t_s) {
    ++steps;
    move_clock_to(t_s);
    for (Rank& rank : ranks) {
      const auto start = std::chrono::steady_clock::now();
      step_driver(rank);
      const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      driver_s += seconds;
      if (&rank == ranks.data()) leader_s += seconds;
    }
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

  RankMachine::Traits traits_;
  std::size_t ranks_per_machine_;
  SimulatedClock clock_;
  double ticked_s_ = 0, clock_s_ = 0;
  std::map<std::size_t, Round> rounds_;
  std::vector<std::size_t> heard_, said_;
};

}  // namespace wattune
