#include "workflow/live_parameters.hpp"

#include <algorithm>

#include "core/json.hpp"
#include "core/log.hpp"
#include "device/limits.hpp"
#include "formats/kernel_study.hpp"
#include "system/host.hpp"
#include "system/interrupt.hpp"
#include "workflow/kernel_runner.hpp"
#include "workflow/parameter_tuning.hpp"

namespace wattune {
namespace {

bool has_knob(const std::vector<Parameter>& parameters) {
  return std::ranges::any_of(parameters, [](const Parameter& parameter) { return is_knob(parameter.name); });
}

void lower_to_supported(std::vector<Parameter>& parameters, const Gpu& gpu, const HoldOptions& hold) {
  const Setting ceiling = ceiling_of(gpu.knobs(), hold.found.value_or(Setting{}));
  for (auto& [name, values] : parameters) {
    if (!is_knob(name)) continue;
    for (Value& value : values) value = supported_setting(gpu, {{name, value}}, ceiling).at(name);
  }
}

std::optional<Setting> whole_default(Setting given, const Space& space) {
  if (given.empty()) return std::nullopt;
  given = space.completed(std::move(given));
  for (std::size_t point = 0; point < space.size(); ++point) {
    if (space.at(point) == given) return given;
  }
  throw bad_input("--default {} is not one of the space's settings", to_text(given));
}

std::string space_key(const LiveJob& job, const SpaceJob& space, const std::string& device,
                      std::uint32_t source_digest) {
  Digest values;
  for (const auto& [name, list] : space.parameters) values.add(json_text({name, list}));
  return json_text({"parameters", job.key.text(), job.key.command, device, source_digest, values.value(),
                    space.constraints, job.run.exported, job.run.prepare, job.run.heat.target_c,
                    job.run.time_pattern ? job.run.time_pattern->text() : ""});
}

void save_best_parameters(Store& store, const LiveJob& job, const TuningResult& result) {
  const std::string device = device_name_of(job.selection.gpus);
  store.save_best({job.key,
                   device,
                   device,
                   {},
                   result.best,
                   result.default_setting.value_or(Setting{}),
                   job.hold.found.value_or(Setting{}),
                   result.goal,
                   result.energy_saving,
                   result.slowdown,
                   utc_now(),
                   job.run.exported});
}

}  // namespace

TuningResult tune_space_live(const LiveJob& job, const SpaceJob& wanted, const Json& kernel_tables, TuningPlan plan) {
  catch_interrupts();
  const bool is_kernel = !kernel_tables.is_null();
  Selection selection = job.selection;
  if (is_kernel && selection.gpus.size() > 1)
    selection = {{selection.gpus[0]}, {{"CUDA_VISIBLE_DEVICES", selection.gpus[0].uuid}}};
  std::vector<Parameter> parameters = wanted.parameters;
  if (has_knob(parameters)) lower_to_supported(parameters, selection.required().gpus.front(), job.hold);
  ParameterJob tuning{Space::constrained(parameters, wanted.constraints,
                                         is_kernel ? kernel_spec_from(kernel_tables).constants : Setting{})};
  if (tuning.space.size() == 0) throw bad_input("no setting meets the constraints");
  tuning.default_setting = whole_default(wanted.default_setting, tuning.space);
  tuning.resume = job.resume;

  Store store;
  Station station{.meter = std::make_unique<Meter>(is_kernel ? std::vector<Gpu>{} : selection.gpus),
                  .heater = heater_for(selection, job.run.heat),
                  .variables = selection.variables};
  std::unique_ptr<Runner> runner;
  bool has_energy = !selection.gpus.empty();
  std::uint32_t source_digest = 0;
  if (is_kernel) {
    auto kernel =
        std::make_unique<KernelRunner>(station, kernel_tables, tuning.default_setting.value_or(tuning.space.at(0)),
                                       has_energy ? std::optional(selection.gpus[0]) : std::nullopt, job.run);
    std::tie(tuning.device, tuning.workload, source_digest, has_energy) =
        std::tuple(kernel->device(), kernel->spec().workload, kernel->spec().digest, kernel->has_energy());
    if (has_knob(parameters) && !has_energy)
      throw bad_input("the kernel runs on {}, so a GPU's knobs would do nothing", tuning.device);
    runner = std::move(kernel);
  } else {
    std::tie(tuning.device, tuning.workload, tuning.warm_up) =
        std::tuple(device_name_of(selection.gpus), job.key.workload(), true);
    runner = std::make_unique<CommandRunner>(station, tuning.workload, CommandTemplate{job.key.command}, job.run);
  }
  plan.goal = goal_for(plan, tuning.space, tuning.default_setting.has_value(), has_energy);
  tuning.key = space_key(job, wanted, tuning.device, source_digest);
  if (has_knob(parameters)) {
    station.hold = std::make_unique<GpuHold>(selection.gpus, job.hold);
    for (const Gpu& gpu : selection.gpus)
      check_locks_at_rest(gpu, station.changes_for(tuning.space.at(0)), job.hold.found);
  }
  TuningResult result = tune_parameters(std::move(tuning), plan, *runner, store);
  if (!is_kernel) save_best_parameters(store, job, result);
  if (station.hold) station.hold->release();
  return result;
}

}  // namespace wattune
