#include "results/tuners/shared_fields.hpp"

#include "text/numbers.hpp"

namespace wattune {
namespace {

constexpr std::array<std::pair<std::string_view, const char*>, 3> kTunerKnobs{
    {{"nvml_gr_clock", kCoreMhz}, {"nvml_mem_clock", kMemMhz}, {"nvml_pwr_limit", kPowerLimitW}}};
// Old versions of Kernel Tuner mark a failure with 1e20 ms.
constexpr double kFailureMarkS = 1e16;

}  // namespace

void add_tuned_parameter(Setting& setting, const std::string& name, const Json& value) {
  const auto* knob = std::ranges::find(kTunerKnobs, name, [](const auto& entry) { return entry.first; });
  const std::string own_name = knob == kTunerKnobs.end() ? name : knob->second;
  if (is_knob(own_name) && !is_real_quantity(value.get<double>())) throw bad_input("{} must be above 0", name);
  if (value.is_boolean()) {
    setting[own_name] = value.get<bool>() ? 1.0 : 0.0;
  } else {
    setting[own_name] = value.is_number() || value.is_string() ? value.get<Value>() : json_text(value);
  }
}

std::string kernel_tuner_name(const std::string& name) {
  const auto* knob = std::ranges::find(kTunerKnobs, name, [](const auto& entry) { return entry.second; });
  return knob == kTunerKnobs.end() ? name : std::string(knob->first);
}

std::optional<double> number_in(const Json& written) {
  if (written.is_number()) return written.get<double>();
  return written.is_string() ? parse_number(trim(written.get_ref<const std::string&>())) : std::nullopt;
}

void set_tuned_time(Measurement& run, std::optional<double> seconds) {
  if (!run.ok()) return;
  if (!seconds || *seconds >= kFailureMarkS) {
    run.status = Status::no_time;
  } else if (!is_real_quantity(*seconds)) {
    run.status = Status::impossible_time;
  } else {
    run.time_s = seconds;
  }
}

void add_tuned_figure(Measurement& run, const std::string& name, double value) {
  const auto is = [&](std::string_view figure) { return name == figure || name.ends_with(fmt::format("_{}", figure)); };
  if (!is("energy") && !is("power")) {
    run.counters[name] = value;
  } else if (auto& field = is("energy") ? run.energy_j : run.power_w; !field && is_real_quantity(value)) {
    field = value;
  }
}

std::string sized_workload(const std::string& kernel, const Json& problem_size) {
  if (problem_size.empty()) return kernel;
  std::vector<std::string> sides;
  for (const Json& side : problem_size) sides.push_back(side.is_string() ? side.get<std::string>() : json_text(side));
  return fmt::format("{} ({})", kernel, join(sides, " x "));
}

std::pair<std::string, Json> kernel_and_size(const std::string& workload) {
  const std::size_t open = workload.rfind(" (");
  if (open == std::string::npos || !workload.ends_with(')')) return {workload, Json::array()};
  Json sides = Json::array();
  for (const std::string_view side :
       split(std::string_view(workload).substr(open + 2, workload.size() - open - 3), 'x')) {
    if (!parse_number(trim(side))) return {workload, Json::array()};
    sides.push_back(parse_value(trim(side)));
  }
  return {workload.substr(0, open), sides};
}

}  // namespace wattune
