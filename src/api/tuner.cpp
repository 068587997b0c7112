#include <filesystem>

#include "base/log.hpp"
#include "api/in_process.hpp"
#include "drive/loop_tuning.hpp"
#include "os/files.hpp"

namespace wattune {
namespace {

// As `wattune run` would know the same job.
JobKey key_of_this_process(const std::string& name) {
  std::error_code ignored;
  JobKey key{name, {}, std::filesystem::current_path(ignored)};
  const std::string line = read_small_file("/proc/self/cmdline").value_or("");
  for (const std::string_view word : split(line, '\0')) key.command.emplace_back(word);
  key.command.pop_back();
  return key;
}

}  // namespace

struct Tuner::State {
  ProcessBound<LoopTuning> tuning;
  std::optional<Verdict> verdict;

  template <class Work>
  void or_give_up(Work work) noexcept {
    try {
      return work();
    } catch (const std::exception& error) {
      warn("wattune is not tuning, and the job runs on untouched: {}", error.what());
    } catch (...) {
      warn("wattune is not tuning, because `sync` failed. The job runs on untouched");
    }
    tuning.reset();
  }
};

Tuner::Tuner(const TunerPlan& plan) : state_(std::make_unique<State>()) {
  if (plan.max_slowdown && !(*plan.max_slowdown >= 0 && *plan.max_slowdown < 1))
    throw bad_input("max_slowdown is a fraction, such as 0.05 for 5%");
  if (!(plan.host_power_w >= 0)) throw bad_input("host_power_w cannot be negative");
  const Goal goal{kObjectiveNames.parse(plan.objective), plan.max_slowdown, plan.host_power_w};
  state_->or_give_up([&] {
    state_->tuning.reset(std::make_unique<LoopTuning>(plan, goal, key_of_this_process(plan.name), state_->verdict));
  });
}
Tuner::Tuner(Tuner&&) noexcept = default;
Tuner& Tuner::operator=(Tuner&&) noexcept = default;
Tuner::~Tuner() = default;

void Tuner::step() noexcept {
  if (LoopTuning* tuning = state_->tuning.get()) state_->or_give_up([&] { tuning->step(); });
}

void Tuner::close() noexcept { state_->tuning.reset(); }

bool Tuner::searching() const { return state_->tuning.get() != nullptr && state_->tuning.get()->searching(); }

std::optional<Setting> Tuner::best() const {
  return state_->verdict ? std::optional(state_->verdict->best) : std::nullopt;
}

std::optional<double> Tuner::energy_saving() const {
  return state_->verdict ? std::optional(state_->verdict->energy_saving.value) : std::nullopt;
}

std::optional<double> Tuner::slowdown() const {
  return state_->verdict ? std::optional(state_->verdict->slowdown.value) : std::nullopt;
}

}  // namespace wattune
