#include "base/watch_record.hpp"

#include "base/json.hpp"
#include "base/secrets.hpp"

namespace wattune {
namespace {

template <class Record, class Visit>
void visit_watch_record(Record& record, Visit visit) {
  visit("id", record.id);
  visit("workload", record.workload);
  visit("device", record.device);
  visit("machine", record.machine);
  visit("started_at", record.started_at);
  visit("gpus", record.gpus);
  visit("goal", record.goal);
  visit("time_s", record.time_s);
  visit("gpu_energy_j", record.energy_j);
  visit("gpu_energy_error_j", record.energy_error_j);
  visit("idle_saved_energy_j", record.idle_saved_j);
  visit("output_tokens", record.server.output_tokens);
  visit("requests", record.server.requests);
  visit("power_budget_w", record.budget.budget_w);
  visit("power_share_w", record.budget.share_w);
  visit("price_per_kwh", record.tariff.price);
  visit("carbon_g_per_kwh", record.tariff.carbon_g);
}

template <class Owner, class Visit>
void visit_owner(Owner& owner, Visit visit) {
  visit("user", owner.user);
  visit("slurm_job", owner.slurm_job);
  visit("pod", owner.pod);
  visit("namespace", owner.pod_namespace);
}

void write_estimate(Json& json, const std::string& name, const std::optional<Estimate>& estimate) {
  json[name] = estimate ? Json(estimate->value) : Json();
  json[name + "_interval"] = estimate ? Json{{"low", estimate->low}, {"high", estimate->high}} : Json();
}

std::optional<Estimate> estimate_in(const Json& json, const std::string& name) {
  if (json.value(name, Json()).is_null()) return std::nullopt;
  const Json& interval = json.at(name + "_interval");
  return Estimate{json.at(name), interval.at("low"), interval.at("high")};
}

}  // namespace

std::string WatchRecord::gpus_text() const {
  std::vector<std::string> numbers;
  for (const unsigned index : gpus) numbers.push_back(std::to_string(index));
  return join(numbers, ",");
}

std::optional<Estimate> WatchRecord::energy_saving() const {
  if (!saved_j || !(energy_j > 0)) return std::nullopt;
  const double used_j = *energy_j + goal.host_power_w * time_s;
  const auto share = [&](double joules) { return joules / (used_j + std::max(joules, -0.9 * used_j)); };
  return Estimate{share(saved_j->value), share(saved_j->low), share(saved_j->high)};
}

std::optional<double> WatchRecord::energy_for_each(std::optional<double> count) const {
  return energy_j && count > 0 ? std::optional(*energy_j / *count) : std::nullopt;
}

void to_json(Json& json, const WatchRecord& record) {
  visit_watch_record(record, [&](const char* name, const auto& value) { json[name] = value; });
  visit_owner(record.owner, [&](const char* name, const std::string& value) { json[name] = name_json(value); });
  json["workload"] = without_secrets(record.workload);
  json["origin"] = kOriginNames.of(record.origin);
  json["progress"] = kProgressNames.of(record.progress);
  json["progress_detail"] = name_json(record.progress_detail);
  write_estimate(json, "saved_energy_j", record.saved_j);
  write_estimate(json, "energy_saving", record.energy_saving());
  write_estimate(json, "slowdown", record.slowdown);
  write_estimate(json, "budget_slowdown", record.budget.slowdown);
  const auto saved_at = [&](std::optional<double> rate) {
    return rate && record.saved_j ? Json(*rate * record.saved_j->value / Tariff::kJoulesInKwh) : Json();
  };
  json["saved_money"] = saved_at(record.tariff.price);
  json["saved_carbon_g"] = saved_at(record.tariff.carbon_g);
  json["slowdown_of"] = name_json(record.server.slowdown_of);
  json["energy_per_token_j"] = record.energy_for_each(record.server.output_tokens);
  json["energy_per_request_j"] = record.energy_for_each(record.server.requests);
  json["why_untuned"] = name_json(record.why_untuned);
  const auto& estimated = record.estimated_saving;
  json["estimated_saving"] = estimated ? Json{{"low", estimated->low}, {"high", estimated->high}} : Json();
  json["latencies"] = Json::array();
  json["timeline"] = Json::array();
  for (const auto& [target, share_within, mean_s, met, engine] : record.latencies) {
    json["latencies"].push_back({{"target", target},
                                 {"share_within", share_within},
                                 {"mean_s", mean_s},
                                 {"met", met},
                                 {"engine", name_json(engine)}});
  }
  for (const auto& [t_s, core_mhz, power_w, speed] : record.timeline)
    json["timeline"].push_back({{"t_s", t_s}, {"core_mhz", core_mhz}, {"power_w", power_w}, {"speed", speed}});
}

void from_json(const Json& json, WatchRecord& record) {
  visit_watch_record(record, [&](const char* name, auto& value) { read_field(json, name, value); });
  visit_owner(record.owner, [&](const char* name, std::string& value) { read_field(json, name, value); });
  record.workload = without_secrets(record.workload);
  constexpr double kCenturyS = 3.2e9;
  if (record.time_s < 0 || record.time_s > kCenturyS) throw bad_input("no run of auto took {} s", record.time_s);
  record.origin = kOriginNames.parse(json.at("origin").get<std::string>());
  record.progress = kProgressNames.parse(json.at("progress").get<std::string>());
  read_field(json, "progress_detail", record.progress_detail);
  read_field(json, "slowdown_of", record.server.slowdown_of);
  read_field(json, "why_untuned", record.why_untuned);
  record.saved_j = estimate_in(json, "saved_energy_j");
  record.slowdown = estimate_in(json, "slowdown");
  record.budget.slowdown = estimate_in(json, "budget_slowdown");
  if (const Json range = json.value("estimated_saving", Json()); !range.is_null()) {
    const double low = range.at("low"), high = range.at("high");
    record.estimated_saving = Estimate{(low + high) / 2, low, high};
  }
  for (const Json& entry : json.at("latencies")) {
    LatencyResult& result = record.latencies.emplace_back(LatencyResult{entry.at("target")});
    read_field(entry, "share_within", result.share_within);
    read_field(entry, "mean_s", result.mean_s);
    read_field(entry, "met", result.met);
    read_field(entry, "engine", result.engine);
  }
  for (const Json& entry : json.value("timeline", Json::array())) {
    TimelinePoint& point = record.timeline.emplace_back(TimelinePoint{entry.at("t_s")});
    read_field(entry, "core_mhz", point.core_mhz);
    read_field(entry, "power_w", point.power_w);
    read_field(entry, "speed", point.speed);
  }
}

}  // namespace wattune
