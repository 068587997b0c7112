#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "predict/prediction.hpp"

namespace wattune {

// A line or two for each workload and, with `every_setting`, the table of its predictions.
std::string prediction_text(const std::vector<WorkloadPrediction>& results, const Goal& goal,
                            const std::optional<GpuSpec>& gpu, bool every_setting);
nlohmann::ordered_json prediction_json(const std::vector<WorkloadPrediction>& results,
                                       const std::optional<GpuSpec>& gpu);

std::string validation_text(const std::optional<Validation>& validation);
nlohmann::ordered_json validation_json(const std::optional<Validation>& validation);

}  // namespace wattune
