#include "live/record/evidence.hpp"

namespace wattune {

EvidenceNote evidence_of(Source source, const CounterNames& names) {
  switch (source.kind) {
    case Source::Kind::memory_utilization: return {ProgressSource::activity, "memory utilisation"};
    case Source::Kind::dram_activity: return {ProgressSource::activity, "DRAM activity"};
    case Source::Kind::counter: return {ProgressSource::printed, names ? names(source) : ""};
    case Source::Kind::steps: break;
  }
  return {ProgressSource::printed, "step()"};
}

EvidenceNote evidence_for(const LiveTuner& tuner, std::size_t gpu, const CounterNames& names) {
  if (const ServerAccount* server = tuner.server())
    return server->speaks_for(gpu) ? EvidenceNote{ProgressSource::metrics, server->server()} : EvidenceNote{};
  const WorkKind* kind = tuner.lane_of(gpu).main_kind();
  if (kind == nullptr) return {};
  const Witness* named = kind->counter_for(gpu);
  if (named == nullptr) named = kind->witness_for(gpu);
  return named != nullptr ? evidence_of(named->source(), names) : EvidenceNote{};
}

std::string why_at_default(const LiveTuner& tuner) {
  const ServerAccount& server = *tuner.server();
  if (std::string why = server.why_held(); !why.empty() || tuner.lanes().empty()) return why;
  for (const std::size_t gpu : tuner.lanes().front().gpus()) {
    if (server.is_refuted_for(gpu))
      return "the page's latencies do not follow this GPU's clock, so it seems to be another server's";
    if (!server.speaks_for(gpu)) return "nothing shows yet that the page belongs to the server on this GPU";
  }
  const Pick& choice = tuner.choices().front();
  if (choice.rung != kDefaultRung || (choice.reason != Reason::latency && choice.reason != Reason::refused)) return "";
  return "the latencies have no room to spare at this load";
}

}  // namespace wattune
