#include <atomic>
#include <cmath>
#include <filesystem>
#include <mutex>

#include "api/in_process.hpp"
#include "base/log.hpp"
#include "live/loop_driver.hpp"
#include "live/ranks/held_rank_gpus.hpp"
#include "live/ranks/team_driver.hpp"
#include "os/host.hpp"
#include "rerun/open_gpus.hpp"

namespace wattune {
namespace {

// As `wattune run` would know the same job.
JobKey key_of_this_process(const std::string& name) {
  std::error_code ignored;
  return {name, command_of(getpid()), std::filesystem::current_path(ignored)};
}

Reduction reduction_over(const Ranks& ranks) {
  const auto poll = [poll = ranks.poll]() -> std::optional<Reduction::Numbers> {
    const auto numbers = poll();
    return numbers ? std::optional(Reduction::Numbers{numbers->sums, numbers->maxima}) : std::nullopt;
  };
  return {ranks.rank, ranks.count,
          [start = ranks.start](const Reduction::Numbers& own) {
            start({own.sums, own.maxima});
          },
          poll};
}

std::unique_ptr<Loop> loop_for(const TunerPlan& plan, const Goal& goal) {
  LoopJob job{key_of_this_process(plan.name),
              goal,
              {},
              hold_options_for(plan.permission),
              [target = plan.target] { synchronise(target); },
              plan.warmup_steps};
  if (plan.ranks.count > 1 && plan.ranks.start && plan.ranks.poll) {
    const auto make_gpus = [job]() mutable {
      job.visible = {open_gpus("all").gpus};
      return std::make_unique<HeldRankGpus>(job);
    };
    return std::make_unique<TeamDriver>(reduction_over(plan.ranks), make_gpus, real_clock(), plan.warmup_steps);
  }
  job.visible = open_gpus(plan.target.gpu);
  job.has_unknown_ranks = plan.ranks.count > 1;
  return std::make_unique<LoopDriver>(std::move(job));
}

}  // namespace

struct Tuner::State {
  ProcessBound<Loop> driver;
  std::mutex mutex;
  TunerStatus status;
  std::atomic<bool> searching = false;

  void publish(bool is_off) {
    const LoopProgress& progress = driver.get()->progress();
    TunerStatus next{is_off ? "off" : kPhaseNames.of(progress.phase), is_off ? Setting{} : progress.setting};
    next.overall_energy_saving = progress.energy_saving;
    next.overall_slowdown = progress.slowdown;
    next.gpu_energy_j = progress.energy_j;
    if (const auto& verdict = progress.verdict) {
      const Effect effect = verdict->effect.value_or(Effect{});
      next.best = verdict->best;
      next.slowdown = {effect.slowdown.value, effect.slowdown.low, effect.slowdown.high};
      if (const auto& saving = effect.energy_saving) next.energy_saving = {saving->value, saving->low, saving->high};
    }
    searching = !is_off && !progress.is_settled;
    const std::lock_guard lock(mutex);
    status = std::move(next);
  }

  void stop() {
    if (driver.get() != nullptr) publish(true);
    driver.reset();
  }

  template <class Work>
  void or_give_up(Work work) noexcept {
    try {
      return work();
    } catch (const std::exception& error) {
      warn("wattune is not tuning, and the job runs on untouched: {}", error.what());
    } catch (...) {
      warn("wattune is not tuning, because a callback failed. The job runs on untouched");
    }
    stop();
  }
};

void set_logger(std::function<void(bool, const std::string&)> logger) { set_message_sink(std::move(logger)); }

Tuner::Tuner(const TunerPlan& plan) : state_(std::make_unique<State>()) {
  if (plan.max_slowdown && !(*plan.max_slowdown >= 0 && *plan.max_slowdown < 1))
    throw bad_input("max_slowdown is a fraction, such as 0.05 for 5%");
  if (!(plan.host_power_w >= 0)) throw bad_input("host_power_w cannot be negative");
  if (plan.ranks.rank < 0 || plan.ranks.rank >= plan.ranks.count)
    throw bad_input("there is no rank {} of {}", plan.ranks.rank, plan.ranks.count);
  const Goal goal{kObjectiveNames.parse(plan.objective), plan.max_slowdown, plan.host_power_w};
  state_->status.phase = "off";
  state_->or_give_up([&] {
    state_->driver.reset(loop_for(plan, goal));
    state_->publish(false);
  });
}
Tuner::Tuner(Tuner&&) noexcept = default;
Tuner& Tuner::operator=(Tuner&&) noexcept = default;

Tuner::~Tuner() {
  if (state_) close();
}

void Tuner::step() noexcept { step(1); }

void Tuner::step(double work) noexcept {
  Loop* driver = state_->driver.get();
  if (driver == nullptr) return;
  state_->or_give_up([&] {
    if (!(work >= 0) || std::isinf(work)) throw bad_input("a step's work is {}, which is no amount", work);
    if (driver->step(work)) driver->progress().has_ended ? close() : state_->publish(false);
  });
}

void Tuner::pause() noexcept {
  if (Loop* driver = state_->driver.get()) state_->or_give_up([&] { driver->pause(); });
}

void Tuner::resume() noexcept {
  if (Loop* driver = state_->driver.get()) state_->or_give_up([&] { driver->resume(); });
}

void Tuner::close() noexcept {
  if (Loop* driver = state_->driver.get()) state_->or_give_up([&] { driver->finish(); });
  state_->stop();
}

TunerStatus Tuner::status() const {
  const std::lock_guard lock(state_->mutex);
  return state_->status;
}

bool Tuner::searching() const { return state_->searching; }

std::optional<Setting> Tuner::best() const { return status().best; }

std::optional<double> Tuner::energy_saving() const {
  const auto saving = status().energy_saving;
  return saving ? std::optional(saving->value) : std::nullopt;
}

std::optional<double> Tuner::slowdown() const {
  const auto estimate = status().slowdown;
  return estimate ? std::optional(estimate->value) : std::nullopt;
}

}  // namespace wattune
