#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/measurement.hpp"

namespace wattune {

// `why_no_gpu` explains an unknown energy when there was no GPU to read.
std::string measurement_text(const Measurement& measurement, const std::string& why_no_gpu);
nlohmann::ordered_json measurement_json(const Measurement& measurement);

// Says, on standard error, which GPUs' energy is unknown or in doubt, and why.
void warn_about_energy(const Measurement& measurement);
void warn_about_other_work(const Measurement& measurement);

}  // namespace wattune
