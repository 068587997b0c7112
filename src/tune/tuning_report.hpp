#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "tune/replay_summary.hpp"
#include "tune/tuning_result.hpp"

namespace wattune {

// The table of what was tried, and the answer.
std::string tuning_text(const TuningResult& result);
std::string tuning_title(const TuningResult& result);
std::string tuning_answer(const TuningResult& result);
std::string replay_text(const std::vector<TuningResult>& results, const std::vector<ReplaySummary>& summaries);

nlohmann::ordered_json tuning_json(const std::vector<TuningResult>& results);
nlohmann::ordered_json replay_summary_json(const std::vector<ReplaySummary>& summaries);

}  // namespace wattune
