#include <atomic>
#include <filesystem>
#include <mutex>

#include "api/in_process.hpp"
#include "base/log.hpp"
#include "drive/loop_driver.hpp"
#include "drive/open_gpus.hpp"

namespace wattune {
namespace {

// As `wattune run` would know the same job.
JobKey key_of_this_process(const std::string& name) {
  std::error_code ignored;
  return {name, command_of(getpid()), std::filesystem::current_path(ignored)};
}

}  // namespace

struct Tuner::State {
  ProcessBound<LoopDriver> driver;
  std::mutex mutex;
  TunerStatus status;
  std::atomic<bool> searching = false;

  void publish(bool is_off) {
    const LoopProgress& progress = driver.get()->progress();
    TunerStatus next{is_off ? "off" : kPhaseNames.of(progress.phase), is_off ? Setting{} : progress.setting};
    next.overall_energy_saving = progress.energy_saving;
    next.overall_slowdown = progress.slowdown;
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
      warn("wattune is not tuning, because `sync` failed. The job runs on untouched");
    }
    stop();
  }
};

void set_logger(std::function<void(bool, const std::string&)> logger) { set_message_sink(std::move(logger)); }

Tuner::Tuner(const TunerPlan& plan) : state_(std::make_unique<State>()) {
  if (plan.max_slowdown && !(*plan.max_slowdown >= 0 && *plan.max_slowdown < 1))
    throw bad_input("max_slowdown is a fraction, such as 0.05 for 5%");
  if (!(plan.host_power_w >= 0)) throw bad_input("host_power_w cannot be negative");
  const Goal goal{kObjectiveNames.parse(plan.objective), plan.max_slowdown, plan.host_power_w};
  state_->status.phase = "off";
  state_->or_give_up([&] {
    state_->driver.reset(
        std::make_unique<LoopDriver>(LoopJob{key_of_this_process(plan.name), goal, open_gpus(plan.target.gpu),
                                             hold_options_for(plan.permission), plan.target.sync, plan.warmup_steps}));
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
  LoopDriver* driver = state_->driver.get();
  if (driver == nullptr) return;
  state_->or_give_up([&] {
    if (driver->step(work)) state_->publish(false);
  });
}

void Tuner::close() noexcept {
  if (LoopDriver* driver = state_->driver.get()) state_->or_give_up([&] { driver->finish(); });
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
