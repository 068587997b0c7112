#pragma once

#include <string>

#include "tune/tuning_result.hpp"

namespace wattune {

// Why a setting that looks better than the chosen one was not chosen. Empty if it does not look better. `at_default`
// may be null.
std::string why_passed_over(const Measurement& row, const Measurement& chosen, const Measurement* at_default,
                            const TuningResult& answer);

}  // namespace wattune
