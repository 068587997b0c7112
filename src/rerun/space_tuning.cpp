#include "rerun/space_tuning.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/log.hpp"
#include "base/secrets.hpp"
#include "control/limits.hpp"
#include "control/ownership.hpp"
#include "kernel/kernel_study.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "rerun/kernel_runner.hpp"
#include "rerun/stored_best.hpp"

namespace wattune {
namespace {

void lower_to_supported(std::vector<Parameter>& parameters, const LiveJob& job) {
  for (auto& [name, values] : parameters) {
    if (!is_knob(name)) continue;
    for (Value& value : values) value = supported_setting(job.selection.required().gpus, {{name, value}}).at(name);
  }
}

std::optional<Setting> whole_default(const Setting& given, const Space& space) {
  if (given.empty()) return std::nullopt;
  const Setting whole = space.completed(given);
  for (std::size_t point = 0; point < space.size(); ++point) {
    if (space.at(point) == whole) return whole;
  }
  throw bad_input("--default {} is not one of the space's settings", to_text(whole));
}

// Only the GPUs that the job keeps busy may be tuned, and among several it takes a run to see which those are.
std::vector<Gpu> gpus_to_tune(const LiveJob& job, const Setting& first) {
  const std::vector<Gpu>& all = job.selection.gpus;
  if (all.size() < 2 || without_knobs(first) == first) return all;
  // A missing permission should not cost a run.
  GpuHold(job.selection, job.hold).release();
  note("Running the job once, to see which GPUs it uses.");
  GpuSetup setup{.meter = std::make_unique<Meter>(all), .variables = job.selection.variables};
  const Measurement run =
      CommandRunner(setup, job.key.workload(), CommandTemplate{job.key.command}, job.run).run({without_knobs(first)});
  throw_if_interrupted();
  return run.ok() ? gpus_of_job(all, run) : all;
}

}  // namespace

LocalTrials::LocalTrials(const LiveJob& job, const Json& kernel_tables, const Setting& first) {
  const bool is_kernel = !kernel_tables.is_null();
  Selection selection = job.selection;
  if (is_kernel && selection.gpus.size() > 1) selection = {{selection.gpus[0]}, variables_for(selection.gpus[0])};
  setup_ = {.meter = std::make_unique<Meter>(is_kernel ? std::vector<Gpu>{} : selection.gpus),
            .heater = heater_for(selection, job.run.heat),
            .variables = selection.variables};
  device_ = device_name_of(selection.gpus);
  has_energy_ = !selection.gpus.empty();
  if (is_kernel) {
    auto kernel = std::make_unique<KernelRunner>(
        setup_, kernel_tables, first, has_energy_ ? std::optional(selection.gpus[0]) : std::nullopt, job.run);
    device_ = kernel->device();
    has_energy_ = kernel->has_energy();
    runner_ = std::move(kernel);
  } else {
    runner_ = std::make_unique<CommandRunner>(setup_, job.key.workload(), CommandTemplate{job.key.command}, job.run);
  }
  const Setting knobs = setup_.changes_for(first);
  if (knobs.empty()) return;
  if (is_kernel && !has_energy_) throw bad_input("the kernel runs on {}, so a GPU's knobs would do nothing", device_);
  setup_.hold = std::make_unique<GpuHold>(selection, job.hold);
  setup_.hold->survey(knobs_in(knobs), [&] { runner_->run({without_knobs(first)}); });
}

void LocalTrials::refuse_above_ceiling(const std::vector<Parameter>& parameters) const {
  const Setting ceiling = setup_.hold ? setup_.hold->status().ceiling : Setting{};
  for (const auto& [name, values] : parameters) {
    if (setup_.hold && is_knob(name))
      supported_setting(setup_.hold->gpus(), {{name, std::ranges::max(values)}}, ceiling);
  }
}

void LocalTrials::release() const {
  if (setup_.hold) setup_.hold->release();
}

std::string space_key(const LiveJob& job, const SpaceJob& space, const Json& kernel_tables, const std::string& place) {
  const std::uint32_t source = kernel_tables.is_null() ? 0 : kernel_spec_from(kernel_tables).digest;
  return json_text({"parameters", job.key.text(), without_secrets(job.key.command), place, source,
                    digest_of(space.parameters), space.constraints, job.run.key()});
}

ParameterJob parameter_job(const LiveJob& job, const SpaceJob& space, const Json& kernel_tables,
                           const std::string& place) {
  const auto kernel = kernel_tables.is_null() ? std::nullopt : std::optional(kernel_spec_from(kernel_tables));
  ParameterJob tuning{Space::constrained(space.parameters, space.constraints, kernel ? kernel->constants : Setting{})};
  if (tuning.space.size() == 0) throw bad_input("no setting meets the constraints");
  tuning.default_setting = whole_default(space.default_setting, tuning.space);
  tuning.workload = kernel ? kernel->workload : job.key.workload();
  tuning.key = space_key(job, space, kernel_tables, place);
  tuning.resume = job.resume;
  return tuning;
}

void keep_best_parameters(Store& store, const LiveJob& job, TuningResult& result, const std::vector<Gpu>& tuned) {
  Best best = best_to_store(job.key, {}, nullptr, result);
  if (!tuned.empty()) place_among(job.selection.gpus, tuned, best);
  best.exported = job.run.exported;
  keep_best(store, best, result);
}

TuningResult tune_space_live(const LiveJob& job, SpaceJob space, const Json& kernel_tables, TuningPlan plan) {
  catch_interrupts();
  lower_to_supported(space.parameters, job);
  ParameterJob tuning = parameter_job(job, space, kernel_tables, "");
  Store store;
  const Setting first = tuning.default_setting.value_or(tuning.space.at(0));
  LiveJob on_own_gpus = job;
  if (kernel_tables.is_null()) on_own_gpus.selection.gpus = gpus_to_tune(job, first);
  const LocalTrials trials(on_own_gpus, kernel_tables, first);
  trials.refuse_above_ceiling(space.parameters);
  tuning.device = trials.device();
  tuning.key = space_key(job, space, kernel_tables, trials.device());
  tuning.warm_up = kernel_tables.is_null();
  plan.goal = goal_for(plan, tuning.space, tuning.default_setting.has_value(), trials.has_energy());
  TuningResult result = tune_parameters(std::move(tuning), plan, trials.runner(), store);
  result.device = trials.device();
  if (kernel_tables.is_null()) keep_best_parameters(store, job, result, on_own_gpus.selection.gpus);
  trials.release();
  return result;
}

}  // namespace wattune
