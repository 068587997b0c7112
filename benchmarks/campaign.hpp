// Seeded tunings in simulated time, through the real controller and drivers, with their results held against the truth.
#pragma once

#include <cmath>
#include <random>

#include "base/statistics.hpp"
#include "live/step_tally.hpp"
#include "rerun/parameter_tuning.hpp"
#include "rerun/run_driver.hpp"
#include "rerun/simulated_runner.hpp"

namespace wattune::campaign {

enum class NoiseKind { steady, gaussian, heavy_tailed, bimodal, drifting, varying_start_up, varying_steps };
inline constexpr Names<NoiseKind, 7> kNoiseNames{
    "", {"steady", "Gaussian", "heavy-tailed", "bimodal", "drifting", "varying start-up", "varying steps"}};

enum class Driver { command, kernel, cluster, loop };
inline constexpr Names<Driver, 4> kDriverNames{"", {"command", "kernel", "Slurm", "loop"}};

inline const Goal kGoal{.max_slowdown = 0.05};
inline constexpr int kStepsBeforeTuning = 30;
inline constexpr double kIdlePowerW = 55, kLoopS = 180, kStepS = 0.15;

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
  double slowdown = 0;              // of the result; for a loop, also of the whole run if that is worse
  double saving = 0, possible = 0;  // for a loop, over the whole run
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

// A loop of 150 ms steps behind a sensor that needs 0.8 s for a window, and 0.2 s before and after it.
class SimulatedLoop {
 public:
  SimulatedLoop(const JobCurve& job, NoiseKind noise, std::uint64_t seed, std::optional<Setting> earlier_best = {})
      : controller(problem_for(job, seed, std::move(earlier_best))),
        job_(&job),
        noise_(noise),
        dice_(seed),
        setting_(job.top()) {}

  Controller controller;
  bool reports_work = false;
  double jitter = 0.01;  // of a steady step
  double seconds = 0, joules = 0, default_s = 0, default_j = 0;
  double worst_slowdown = 0;  // at any moment after the first 20 s at which the job might have ended

  // `step_size` is that of its steps at the default, against those at the start.
  void change_to(const JobCurve& job, double step_size = 1) { job_ = &job, step_size_ = step_size; }

  void run_until(double work_s) {
    // The driver skips the first steps, and spends a few more on finding the GPU and its locks.
    while (steps_ < kStepsBeforeTuning) step();
    while (default_s < work_s) {
      const Plan plan = controller.next().value();
      const double start_s = seconds;
      const bool changes = std::exchange(setting_, plan.settings[0]) != plan.settings[0];
      double outside = steps_for(changes ? 0.19 : 0);
      StepTally tally(plan, 0.8);
      const double start_j = joules;
      for (bool done = false; !done;) {
        const auto [step_s, work] = step();
        done = tally.add(step_s, reports_work ? work : 1);
      }
      const double power_w = (joules - start_j) / tally.seconds() * std::exp(0.005 * dice_.gaussian());
      outside += steps_for(0.2);
      Window window{plan.phase, row_of(setting_, tally.seconds() / tally.work(), power_w), tally.steps()};
      window.disturbed = pauses_.is_disturbed(tally.pause_s() > 0);
      window.measured_s = tally.seconds() - (window.disturbed ? tally.pause_s() : 0);
      window.held_s = window.measured_s * (1 + outside / tally.steps());
      controller.observe(window);
      if (start_s > 20) worst_slowdown = std::max(worst_slowdown, seconds / default_s - 1);
    }
  }

 private:
  static TuningProblem problem_for(const JobCurve& job, std::uint64_t seed, std::optional<Setting> earlier_best) {
    TuningProblem problem =
        knob_tuning(TuningProblem::Kind::live, job.settings(), job.top(), {.goal = kGoal, .seed = seed}, {});
    problem.earlier_best = std::move(earlier_best);
    return problem;
  }

  double steps_for(double wait_s) {
    double count = 0;
    for (const double end_s = seconds + wait_s; count == 0 || seconds < end_s; ++count) step();
    return count;
  }

  std::pair<double, double> step() {
    double work = std::exp(jitter * dice_.gaussian()), pause_s = 0;
    const double roll = dice_.uniform();
    if (noise_ == NoiseKind::gaussian) work = std::exp(0.05 * dice_.gaussian());
    if (noise_ == NoiseKind::heavy_tailed)
      work = std::exp(std::clamp(0.02 * dice_.student_t3(), -1.0, 1.0)) * (roll < 0.003 ? 6 : 1);
    if (noise_ == NoiseKind::bimodal && roll < 0.3) work *= 1.08;
    if (noise_ == NoiseKind::drifting) work *= 1 + 0.15 * default_s / kLoopS;
    if (noise_ == NoiseKind::varying_steps) work = std::exp(0.3 * dice_.gaussian());
    // The first steps compile, and a checkpoint is saved now and then.
    if (noise_ == NoiseKind::varying_start_up) pause_s = steps_ < 12 ? 0.3 * roll : roll < 0.004 ? 2 : 0;
    ++steps_;
    work *= step_size_;
    const JobCurve::Point here = job_->at(setting_);
    default_s += work * kStepS + pause_s;
    default_j += work * kStepS * job_->at({}).power_w + pause_s * kIdlePowerW;
    seconds += work * kStepS * here.time + pause_s;
    joules += work * kStepS * here.time * here.power_w + pause_s * kIdlePowerW;
    return {work * kStepS * here.time + pause_s, work};
  }

  const JobCurve* job_;
  NoiseKind noise_;
  Dice dice_;
  Setting setting_;
  PauseHabit pauses_;
  int steps_ = 0;
  double step_size_ = 1;
};

inline Result tune_loop(const JobCurve& job, NoiseKind noise, std::uint64_t seed) {
  SimulatedLoop loop(job, noise, seed);
  loop.run_until(kLoopS);
  TuningResult result;
  result.take(loop.controller.verdict());
  Result tuned{false, std::max(job.slowdown(result.best), loop.worst_slowdown), 1 - loop.joules / loop.default_j,
               job.possible_saving(job.settings())};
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
      score.add(driver == Driver::loop ? tune_loop(job, noise, seed) : tune_by_runs(job, driver, noise, seed));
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
