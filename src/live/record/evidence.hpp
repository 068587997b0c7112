#pragma once

#include <functional>

#include "base/watch_record.hpp"
#include "live/live_tuner.hpp"

namespace wattune {

// Gives a printed counter's name, such as "step N".
using CounterNames = std::function<std::string(Source)>;

// What the speed of the work on one GPU is judged by.
struct EvidenceNote {
  ProgressSource source = ProgressSource::none;
  std::string detail;

  bool operator==(const EvidenceNote&) const = default;
};

EvidenceNote evidence_of(Source source, const CounterNames& names);
// For the work that has run longest there. A counter is named before the traffic, even where that is sharper.
EvidenceNote evidence_for(const LiveTuner& tuner, std::size_t gpu, const CounterNames& names);

// Why the GPUs of this tuner's server are at their default, if that is not just for a look at it.
std::string why_at_default(const LiveTuner& tuner);

}  // namespace wattune
