#include "base/json.hpp"

#include <cmath>
#include <cstdint>

#include "base/secrets.hpp"

namespace wattune {
namespace {

constexpr int kDeepestJson = 64;

constexpr std::array kSignatureFigures{std::pair{"power_w", &WorkSignature::power_w},
                                       std::pair{"memory_utilization", &WorkSignature::memory_utilization}};

// Each type's fields are listed once, for writing and for reading.
template <class Gpu, class Visit>
void visit_gpu(Gpu& gpu, Visit visit) {
  visit("uuid", gpu.uuid);
  visit("name", gpu.name);
  visit("energy_j", gpu.energy_j);
  visit("energy_error_j", gpu.energy_error_j);
  visit("counter_energy_j", gpu.counter_energy_j);
  visit("integrated_energy_j", gpu.integrated_energy_j);
  visit("energy_note", gpu.energy_note);
  visit("core_mhz", gpu.core_mhz);
  visit("peak_core_mhz", gpu.peak_core_mhz);
  visit("mem_mhz", gpu.mem_mhz);
  visit("temperature_c", gpu.temperature_c);
  visit("busy_fraction", gpu.busy_fraction);
  visit("working_s", gpu.working_s);
  visit("working_energy_j", gpu.working_energy_j);
  visit("signature", gpu.signature);
  visit("throttle_reasons", gpu.throttle_reasons);
  visit("other_processes", gpu.other_processes);
  visit("used_by_job", gpu.used_by_job);
  visit("counters", gpu.counters);
}

template <class Run, class Visit>
void visit_measurement(Run& run, Visit visit) {
  visit("device", run.device);
  visit("workload", run.workload);
  visit("setting", run.setting);
  visit("detail", run.detail);
  visit("time_s", run.time_s);
  visit("wall_s", run.wall_s);
  visit("energy_j", run.energy_j);
  visit("energy_error_j", run.energy_error_j);
  visit("power_w", run.power_w);
  visit("cpu_energy_j", run.cpu_energy_j);
  visit("counters", run.counters);
  visit("gpus", run.gpus);
  visit("machine", run.machine);
  visit("driver", run.driver);
  visit("taken_at", run.taken_at);
  visit("vendor", run.vendor);
  visit("architecture", run.architecture);
}

template <class Stored, class Visit>
void visit_best(Stored& best, Visit visit) {
  visit("name", best.job.name);
  visit("command", best.job.command);
  visit("folder", best.job.folder);
  visit("visible_device", best.visible_device);
  visit("device", best.device);
  visit("positions", best.positions);
  visit("setting", best.changes);
  visit("exported", best.exported);
  visit("default", best.default_setting);
  visit("found", best.found_locks);
  visit("goal", best.goal);
  visit("energy_saving", best.energy_saving);
  visit("slowdown", best.slowdown);
  visit("energy_saving_error", best.energy_saving_error);
  visit("slowdown_error", best.slowdown_error);
  visit("rejected", best.rejected);
  visit("tuned_at", best.tuned_at);
  visit("signature", best.signature);
  visit("default_signature", best.default_signature);
}

}  // namespace

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

bool check_json_depth(int depth) {
  if (depth > kDeepestJson) throw bad_input("the JSON is nested more than {} levels deep", kDeepestJson);
  return true;
}

Json parse_json(std::string_view text) {
  try {
    return Json::parse(text, [](int depth, Json::parse_event_t, Json&) { return check_json_depth(depth); });
  } catch (const Json::exception& error) {
    throw bad_input("malformed JSON: {}", error.what());
  }
}

void to_json(Json& json, const WorkSignature& signature) {
  json = signature.is_empty() ? Json() : Json::object();
  for (const auto& [name, figure] : kSignatureFigures) {
    if (const auto& range = signature.*figure) json[name] = {range->low, range->high};
  }
}

void from_json(const Json& json, WorkSignature& signature) {
  for (const auto& [name, figure] : kSignatureFigures) {
    if (json.contains(name)) signature.*figure = {json[name].at(0), json[name].at(1)};
  }
}

void to_json(Json& json, const GpuReading& gpu) {
  visit_gpu(gpu, [&](const char* name, const auto& value) { json[name] = value; });
}

void from_json(const Json& json, GpuReading& gpu) {
  visit_gpu(gpu, [&](const char* name, auto& value) { read_field(json, name, value); });
}

void to_json(Json& json, const Measurement& measurement) {
  visit_measurement(measurement, [&](const char* name, const auto& value) { json[name] = value; });
  json["workload"] = without_secrets(measurement.workload);
  json["detail"] = output_without_secrets(measurement.detail);
  json["status"] = kStatusNames.of(measurement.status);
  json["origin"] = kOriginNames.of(measurement.origin);
}

void from_json(const Json& json, Measurement& measurement) {
  visit_measurement(measurement, [&](const char* name, auto& value) { read_field(json, name, value); });
  measurement.workload = without_secrets(measurement.workload);
  measurement.detail = output_without_secrets(measurement.detail);
  measurement.status = kStatusNames.parse(json.value("status", "ok"));
  measurement.origin = kOriginNames.parse(json.value("origin", "recorded"));
}

void to_json(Json& json, const Goal& goal) {
  json = {{"objective", kObjectiveNames.of(goal.objective)},
          {"max_slowdown", goal.max_slowdown},
          {"host_power_w", goal.host_power_w}};
}

void from_json(const Json& json, Goal& goal) {
  goal = {kObjectiveNames.parse(json.at("objective").get<std::string>()),
          json.at("max_slowdown").get<std::optional<double>>(), json.at("host_power_w")};
}

void to_json(Json& json, const Best& best) {
  visit_best(best, [&](const char* name, const auto& value) { json[name] = value; });
  json["command"] = without_secrets(best.job.command);
}

void from_json(const Json& json, Best& best) {
  visit_best(best, [&](const char* name, auto& value) { read_field(json, name, value); });
  best.job.command = without_secrets(best.job.command);
}

}  // namespace wattune

void nlohmann::adl_serializer<wattune::Value>::to_json(wattune::Json& json, const wattune::Value& value) {
  const double* number = std::get_if<double>(&value);
  if (number == nullptr) {
    json = std::get<std::string>(value);
  } else if (std::trunc(*number) == *number && std::abs(*number) <= 0x1p53) {
    json = static_cast<std::int64_t>(*number);
  } else {
    json = *number;
  }
}

void nlohmann::adl_serializer<wattune::Value>::from_json(const wattune::Json& json, wattune::Value& value) {
  if (json.is_number()) {
    value = json.get<double>();
  } else {
    value = json.get<std::string>();
  }
}
