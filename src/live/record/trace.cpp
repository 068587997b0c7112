#include "live/record/trace.hpp"

#include <cmath>

#include "base/json.hpp"

namespace wattune {
namespace {

Json number_json(std::optional<double> value) {
  return value && std::isfinite(*value) ? Json(std::round(*value * 1e4) / 1e4) : Json();
}

Json estimate_json(const Estimate& estimate) {
  return {
      {"value", number_json(estimate.value)}, {"low", number_json(estimate.low)}, {"high", number_json(estimate.high)}};
}

Json witnesses_json(const Lane& lane, const std::vector<unsigned>& indices, const CounterNames& names) {
  constexpr Names<Challenge::Verdict, 3> kVerdicts{"a verdict", {"open", "passed", "failed"}};
  Json all = Json::array();
  if (lane.kind() == nullptr) return all;
  for (const auto& [source, witness] : lane.kind()->witnesses()) {
    if (!witness.is_ready()) continue;
    Json challenges = Json::object();
    for (std::size_t place = 0; place < indices.size(); ++place) {
      const std::size_t gpu = lane.gpus()[place];
      if (witness.may_speak_for(gpu))
        challenges[std::to_string(indices[place])] =
            witness.speaks_for(gpu) ? "passed" : kVerdicts.of(witness.challenge_on(gpu).verdict());
    }
    all.push_back({{"name", evidence_of(source, names).detail},
                   {"noise", number_json(witness.noise())},
                   {"challenge", challenges}});
  }
  return all;
}

Json engines_json(const ServerAccount& server) {
  Json all = Json::array();
  for (const Engine* engine : server.engines()) {
    Json json{
        {"running", engine->running()}, {"waiting", engine->waiting()}, {"openness", number_json(engine->openness())}};
    for (const LatencyAccount* latency : engine->accounts()) {
      json[kLatencyNames.of(latency->kind())] = {{"noise", number_json(latency->regression().noise())},
                                                 {"slowdown", estimate_json(latency->slowdown())},
                                                 {"credit_s", number_json(latency->account().credit_s())}};
    }
    all.push_back(std::move(json));
  }
  return all;
}

}  // namespace

std::string trace_line(const LiveTuner& tuner, const Lane& lane, const Pick& choice,
                       const std::vector<unsigned>& indices, double start_s, const CounterNames& names) {
  const Window& window = lane.last_window();
  const Signature signature = window.signature.value_or(Signature{});
  const Price total = lane.account().total();
  const auto mhz_of = [&](Rung rung) { return rung == kDefaultRung ? Json() : Json(tuner.card().ladder.mhz(rung)); };
  Json line{{"t_s", number_json(window.end_s - start_s)},
            {"gpus", indices},
            {"seen",
             {{"work_s", number_json(seconds_in(window.work.stays))},
              {"idle_s", number_json(seconds_in(window.idle.stays))},
              {"core_mhz", number_json(window.mhz)},
              {"power_w", number_json(signature.power_w)},
              {"memory_utilization", number_json(signature.memory)},
              {"kind", lane.kind() != nullptr ? Json(lane.kind()->id()) : Json()},
              {"witnesses", witnesses_json(lane, indices, names)}}},
            {"charged",
             {{"lost_s", estimate_json(total.lost_s)},
              {"saved_j", estimate_json(total.saved_j)},
              {"credit_s", number_json(lane.account().credit_s())}}},
            {"chosen", {{"core_mhz", mhz_of(choice.lowest())}, {"reason", kReasonNames.of(choice.reason)}}}};
  if (const ServerAccount* server = tuner.server()) {
    line["charged"] = {{"saved_j", estimate_json(tuner.achieved().saved_j.value())},
                       {"engines", engines_json(*server)}};
    line["chosen"]["why_held"] = name_json(server->why_held());
  }
  return json_text(line);
}

}  // namespace wattune
