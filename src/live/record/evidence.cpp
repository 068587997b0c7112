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
  if (const std::string server = tuner.policy().server(); !server.empty()) return {ProgressSource::metrics, server};
  const WorkKind* kind = tuner.lane_of(gpu).main_kind();
  if (kind == nullptr) return {};
  const Witness* named = kind->counter_for(gpu);
  if (named == nullptr) named = kind->witness_for(gpu);
  return named != nullptr ? evidence_of(named->source(), names) : EvidenceNote{};
}

}  // namespace wattune
