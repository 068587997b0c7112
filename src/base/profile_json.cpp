#include "base/json.hpp"
#include "base/secrets.hpp"

namespace wattune {
namespace {

template <class Profile, class Visit>
void visit_profile(Profile& profile, Visit visit) {
  visit("device", profile.device);
  visit("workload", profile.workload);
  visit("taken_at", profile.taken_at);
  visit("sensor", profile.sensor);
  visit("runs", profile.runs);
  visit("runs_set_aside", profile.runs_set_aside);
  visit("updates", profile.updates);
  visit("time_s", profile.run_s);
  visit("energy_j", profile.energy_j);
  visit("energy_error_j", profile.energy_error_j);
  visit("idle_power_w", profile.idle_w);
  visit("peak_power_w", profile.peak_w);
  visit("resolution_s", profile.resolution_s);
  visit("why_unresolved", profile.why_unresolved);
}

}  // namespace

void to_json(Json& json, const SensorTiming& timing) {
  json = {{"period_s", timing.period_s}, {"window_s", timing.window_s}, {"lag_s", timing.lag_s}};
}

void from_json(const Json& json, SensorTiming& timing) {
  timing = {json.at("period_s"), json.at("window_s"), json.at("lag_s")};
  const bool sound = timing.period_s > 0 && timing.window_s >= 0 && timing.lag_s >= 0 && timing.memory_s() < 1000;
  if (!sound) throw bad_input("{} is no real sensor's timing", excerpt(json_text(json)));
}

void to_json(Json& json, const PowerProfile& profile) {
  visit_profile(profile, [&](const char* name, const auto& value) { json[name] = value; });
  json["workload"] = without_secrets(profile.workload);
  json["why_unresolved"] = name_json(profile.why_unresolved);
  json["origin"] = kOriginNames.of(profile.origin);
  json["phases"] = Json::array();
  json["profile"] = Json::array();
  for (const auto& [name, start_s, end_s, energy_j, error_j] : profile.phases) {
    json["phases"].push_back(
        {{"name", name}, {"start_s", start_s}, {"end_s", end_s}, {"energy_j", energy_j}, {"energy_error_j", error_j}});
  }
  for (const auto& [t_s, power_w, low_w, high_w] : profile.points) {
    json["profile"].push_back({{"t_s", t_s}, {"power_w", power_w}, {"low_w", low_w}, {"high_w", high_w}});
  }
}

void from_json(const Json& json, PowerProfile& profile) {
  visit_profile(profile, [&](const char* name, auto& value) { read_field(json, name, value); });
  profile.workload = without_secrets(profile.workload);
  profile.origin = kOriginNames.parse(json.at("origin").get<std::string>());
  for (const Json& entry : json.at("phases")) {
    PhaseEnergy& phase =
        profile.phases.emplace_back(PhaseEnergy{entry.at("name"), entry.at("start_s"), entry.at("end_s")});
    read_field(entry, "energy_j", phase.energy_j);
    read_field(entry, "energy_error_j", phase.energy_error_j);
  }
  for (const Json& point : json.at("profile")) {
    profile.points.push_back({point.at("t_s"), point.at("power_w"), point.at("low_w"), point.at("high_w")});
  }
}

}  // namespace wattune
