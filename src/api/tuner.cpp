#include <cmath>
#include <filesystem>
#include <mutex>

#include "api/in_process.hpp"
#include "base/log.hpp"
#include "control/service_notice.hpp"
#include "device/knob_errors.hpp"
#include "live/loop/handed_steps.hpp"
#include "live/loop/own_loop.hpp"
#include "live/ranks/held_rank_machine.hpp"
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
  if (auto loop = loop_under_auto(goal, plan.ranks.rank == 0)) return loop;
  LoopJob job{key_of_this_process(plan.name), goal, {}, hold_options_for(plan.permission), plan.warmup_steps};
  if (plan.ranks.count > 1 && plan.ranks.start && plan.ranks.poll) {
    const auto make_machine = [job]() mutable {
      job.visible = {open_gpus("all").gpus};
      return hold_rank_machine(job);
    };
    return std::make_unique<TeamDriver>(reduction_over(plan.ranks), make_machine, goal, real_clock(),
                                        plan.warmup_steps);
  }
  job.visible = open_gpus(plan.target.gpu);
  job.has_unknown_ranks = plan.ranks.count > 1;
  return std::make_unique<OwnLoop>(std::move(job));
}

TunerStatus status_of(const LoopProgress& progress) {
  TunerStatus status{progress.is_left_to_auto ? "off" : kPhaseNames.of(progress.phase), progress.setting};
  status.overall_energy_saving = progress.energy_saving;
  status.overall_slowdown = progress.slowdown;
  status.gpu_energy_j = progress.energy_j;
  if (const auto& best = progress.best) {
    status.best = best->setting;
    status.slowdown = {best->slowdown.value, best->slowdown.low, best->slowdown.high};
    status.energy_saving = {best->energy_saving.value, best->energy_saving.low, best->energy_saving.high};
  }
  return status;
}

// A loop that runs far ahead of its GPU is made to wait for it this often, if it has said how.
constexpr double kSyncEveryS = 0.5;

}  // namespace

struct Tuner::State {
  ProcessBound<Loop> driver;
  Target target;
  Descriptor limit_for_service;
  double next_sync_s = 0;
  // It keeps the driver alive while another thread asks for its progress.
  std::mutex mutex;
  TunerStatus last{"off"};

  void stop() {
    std::unique_lock lock(mutex);
    if (driver.get() != nullptr) last = status_of(driver.get()->progress());
    last.phase = "off";
    last.setting.clear();
    const std::unique_ptr<Loop> stopped = driver.release();
    // Putting the GPUs back may log, which can wait for the thread that asks.
    lock.unlock();
  }

  template <class Work>
  void or_give_up(Work work) noexcept {
    try {
      return work();
    } catch (const ServiceTunes& service) {
      warn("{}.", service.what());
    } catch (const std::exception& error) {
      warn("wattune is not tuning in this process, and the job runs on: {}", error.what());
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
  state_->target = plan.target;
  state_->limit_for_service = show_variable(kSlowdownVariable, limit_text(plan.max_slowdown));
  state_->or_give_up([&] { state_->driver.reset(loop_for(plan, goal)); });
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
    if (state_->target.sync && monotonic_s() >= state_->next_sync_s) {
      state_->target.sync();
      state_->next_sync_s = monotonic_s() + kSyncEveryS;
    }
    if (driver->step(work) && driver->progress().has_ended) close();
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
  const Loop* driver = state_->driver.get();
  return driver != nullptr ? status_of(driver->progress()) : state_->last;
}

bool Tuner::searching() const {
  const TunerStatus now = status();
  return now.phase != "off" && !now.best;
}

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
