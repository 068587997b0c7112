#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "tune/tuning_result.hpp"

namespace wattune {

// The best few settings of a search over parameters, its failures, and the front of time against energy.
std::string parameter_tuning_text(const TuningResult& result);
// The fields that such a search adds.
nlohmann::ordered_json parameter_tuning_json(const TuningResult& result);

// Without the parameters that have the same value in `other`.
Setting without_shared(Setting setting, const Setting& other);

}  // namespace wattune
