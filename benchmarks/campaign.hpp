// Seeded tunings in simulated time, through the real controller and drivers, with their results held against the truth.
#pragma once

#include <cmath>
#include <random>

#include "base/statistics.hpp"
#include "rerun/parameter_tuning.hpp"
#include "rerun/run_driver.hpp"
#include "rerun/simulated_runner.hpp"

namespace wattune::campaign {

enum class NoiseKind { steady, gaussian, heavy_tailed, bimodal, drifting, varying_start_up, varying_steps };
inline constexpr Names<NoiseKind, 7> kNoiseNames{
    "", {"steady", "Gaussian", "heavy-tailed", "bimodal", "drifting", "varying start-up", "varying steps"}};

enum class Driver { command, kernel, cluster };
inline constexpr Names<Driver, 3> kDriverNames{"", {"command", "kernel", "Slurm"}};

inline const Goal kGoal{.max_slowdown = 0.05};
inline constexpr double kIdlePowerW = 55;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  double uniform() { return uniform_from(engine_); }
  double gaussian() { return gaussian_from(engine_); }
  double student_t3() {
    double squares = 0;
    for (int i = 0; i < 3; ++i) squares += std::pow(gaussian(), 2);
    return gaussian() / std::sqrt(squares / 3);
  }

 private:
  std::mt19937_64 engine_;
};

// A job's time and power at each core clock, with the time relative to that at the top clock.
class JobCurve {
 public:
  struct Point {
    double time, power_w;
  };

  explicit JobCurve(const Recording& rows) {
    const double top_s = rows.rows.rbegin()->second.time_s.value();
    for (const auto& [setting, row] : rows.rows)
      points_[number_in(setting, kCoreMhz).value()] = {row.time_s.value() / top_s, row.power_w.value()};
  }

  static JobCurve simulated(std::uint64_t which) {
    const SimulatedRunner gpu(simulated_job(std::array{"stencil", "gemm", "training"}[which % 3]), 0);
    Recording rows;
    for (const Setting& setting : SimulatedRunner::settings()) rows.rows[setting] = gpu.truth(setting);
    return JobCurve(rows);
  }

  Setting top() const { return {{kCoreMhz, points_.rbegin()->first}}; }
  std::vector<Setting> settings() const {
    std::vector<Setting> all;
    for (auto point = points_.rbegin(); point != points_.rend(); ++point) all.push_back({{kCoreMhz, point->first}});
    return all;
  }

  // A parameter "block" stands for a kernel's own: 3 is its best value, and 1 its default.
  Point at(const Setting& setting) const {
    Point point = points_.at(number_in(setting, kCoreMhz).value_or(points_.rbegin()->first));
    const auto cost_of = [](double block) { return 1 + 0.01 * std::pow(block - 3, 2); };
    point.time *= cost_of(number_in(setting, "block").value_or(1)) / cost_of(1);
    return point;
  }
  double slowdown(const Setting& setting) const { return at(setting).time - 1; }
  double saving(const Setting& setting) const { return 1 - at(setting).time * at(setting).power_w / at({}).power_w; }

  double possible_saving(const std::vector<Setting>& among) const {
    double best = 0;
    for (const Setting& setting : among) best = std::max(best, kGoal.allows(slowdown(setting)) ? saving(setting) : 0);
    return best;
  }

 private:
  std::map<double, Point> points_;
};

// What one tuning said, and what is true.
struct Result {
  bool aborted = false;
  double slowdown = 0;
  double saving = 0, possible = 0;
  std::optional<bool> slowdown_covered, saving_covered;
  double runs = 0;
};

class NoisyRunner : public Runner {
 public:
  NoisyRunner(const JobCurve& job, NoiseKind noise, std::uint64_t seed, std::size_t batch_size = 1)
      : job_(job),
        noise_(noise),
        dice_(seed),
        batch_size_(batch_size),
        drift_(dice_.uniform() < 0.5 ? 0.003 : -0.003) {}

  std::size_t batch_size() const override { return batch_size_; }

  Measurement run(const Trial& trial) override {
    constexpr double kWorkS = 10;
    const JobCurve::Point point = job_.at(trial.setting);
    const double working_s = kWorkS * point.time * stretch() * board_;
    const double working_j = working_s * point.power_w * std::exp(0.003 * dice_.gaussian());
    // Parameters are judged by the job's own time, as a kernel's are.
    const bool starts_up = noise_ == NoiseKind::varying_start_up && !trial.setting.contains("block");
    const double start_up_s = starts_up ? 6 * kWorkS * (0.9 + 0.2 * dice_.uniform()) : 0;
    Measurement run = row_of(trial.setting, working_s + start_up_s,
                             (working_j + kIdlePowerW * start_up_s) / (working_s + start_up_s));
    run.wall_s = run.time_s;
    run.gpus.push_back(
        {.energy_j = run.energy_j,
         .core_mhz = number_in(trial.setting, kCoreMhz).value_or(number_in(job_.top(), kCoreMhz).value()),
         .busy_fraction = working_s / run.wall_s.value(),
         .working_s = working_s + (starts_up ? 0.05 * (dice_.uniform() - 0.5) : 0),
         .working_energy_j = working_j});
    return run;
  }

  // Each task lands on another board, and boards differ by a per cent.
  void run_batch(const std::vector<Trial>& trials, bool on_one_board, const MeasurementSink& sink) override {
    for (std::size_t i = 0; i < trials.size(); ++i) {
      const bool starts_task = batch_size_ > 1 && (i == 0 || (!on_one_board && i % 3 == 0));
      if (starts_task) board_ = std::exp(0.01 * dice_.gaussian());
      if (starts_task && !on_one_board) anchor_ = run({{{"block", 1.0}}});
      Measurement result = run(trials[i]);
      if (batch_size_ > 1 && !on_one_board)
        result.counters = {{kAnchorTime, anchor_.time_s.value()}, {kAnchorEnergy, anchor_.energy_j.value()}};
      sink(result);
    }
  }

 private:
  double stretch() {
    const double small = 0.002 * dice_.gaussian();
    switch (noise_) {
      case NoiseKind::gaussian: return std::exp(0.02 * dice_.gaussian());
      case NoiseKind::heavy_tailed:
        return std::exp(0.007 * dice_.student_t3()) * (dice_.uniform() < 0.03 ? 1.2 + dice_.uniform() : 1);
      case NoiseKind::bimodal: return std::exp(small) * (dice_.uniform() < 0.3 ? 1.08 : 1);
      case NoiseKind::drifting: return std::exp(small + drift_ * runs_++);
      case NoiseKind::varying_steps: return std::exp(0.05 * dice_.gaussian());
      default: return std::exp(small);
    }
  }

  const JobCurve& job_;
  NoiseKind noise_;
  Dice dice_;
  std::size_t batch_size_;
  double drift_, runs_ = 0, board_ = 1;
  Measurement anchor_;
};

inline void check_intervals(Result& tuned, const JobCurve& job, const TuningResult& result) {
  const auto covers = [](const Estimate& interval, double truth) {
    return interval.low <= truth && truth <= interval.high;
  };
  if (result.slowdown_interval) tuned.slowdown_covered = covers(*result.slowdown_interval, job.slowdown(result.best));
  if (result.saving_interval) tuned.saving_covered = covers(*result.saving_interval, job.saving(result.best));
}

inline Result tune_by_runs(const JobCurve& job, Driver driver, NoiseKind noise, std::uint64_t seed) {
  TuningPlan plan{.goal = kGoal, .seed = seed};
  std::vector<Setting> settings = job.settings();
  TuningProblem problem;
  if (driver == Driver::command) {
    problem = knob_tuning(TuningProblem::Kind::runs, settings, job.top(), plan, {});
  } else {
    Parameter clocks{kCoreMhz};
    for (std::size_t i = 0; i < settings.size(); i += 6) clocks.values.push_back(settings[i].at(kCoreMhz));
    const Space space = Space::constrained({{"block", {1.0, 2.0, 3.0, 4.0, 5.0, 6.0}}, clocks}, {}, {});
    settings.clear();
    for (std::size_t point = 0; point < space.size(); ++point) settings.push_back(space.at(point));
    plan.budget = 24;
    problem = parameter_tuning(TuningProblem::Kind::runs, space, space.completed({{"block", 1.0}}), plan, {});
    problem.batch_size = driver == Driver::cluster ? 12 : 1;
  }
  NoisyRunner runner(job, noise, seed, problem.batch_size);
  const TuningResult result = RunDriver(std::move(problem), {.shows_progress = false}).finish(runner);
  Result tuned{false, job.slowdown(result.best), job.saving(result.best), job.possible_saving(settings)};
  tuned.runs = static_cast<double>(result.total_runs);
  check_intervals(tuned, job, result);
  return tuned;
}

struct Score {
  double tunings = 0, aborted = 0, over = 0, saved = 0, possible = 0, runs = 0;
  double intervals = 0, slowdowns_covered = 0, savings_covered = 0;

  void add(const Result& tuned) {
    ++tunings;
    aborted += tuned.aborted ? 1 : 0;
    over += kGoal.allows(tuned.slowdown - 0.01) ? 0 : 1;
    saved += std::min(tuned.saving, tuned.possible);  // breaking the limit earns nothing extra
    possible += tuned.possible;
    runs += tuned.runs;
    intervals += tuned.slowdown_covered ? 1 : 0;
    slowdowns_covered += tuned.slowdown_covered.value_or(false) ? 1 : 0;
    savings_covered += tuned.saving_covered.value_or(false) ? 1 : 0;
  }

  double coverage() const { return std::min(slowdowns_covered, savings_covered) / std::max(1.0, intervals); }
};

inline Score run_campaign(const std::vector<JobCurve>& jobs, Driver driver, NoiseKind noise, std::uint64_t tunings) {
  Score score;
  for (std::uint64_t seed = 0; seed < tunings; ++seed) {
    const JobCurve& job = jobs[seed % jobs.size()];
    try {
      score.add(tune_by_runs(job, driver, noise, seed));
    } catch (const Error&) {
      score.add({.aborted = true});
    }
  }
  return score;
}

inline std::vector<JobCurve> simulated_jobs() {
  return {JobCurve::simulated(0), JobCurve::simulated(1), JobCurve::simulated(2)};
}

}  // namespace wattune::campaign
