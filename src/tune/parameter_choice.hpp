#pragma once

#include "tune/tuning_result.hpp"

namespace wattune {

// The rows that can be ranked and keep the limit, the cheapest first. The limit is against the default's row or,
// without one, against the fastest.
std::vector<const Measurement*> ranked_rows(const Recording& recording, const Goal& goal);

// The rows that no other beats in both time and energy, the fastest first.
std::vector<const Measurement*> time_energy_front(const Recording& recording);

// Says why none of these runs can be ranked.
Error no_setting_worked(const std::vector<Measurement>& runs);

// Sets the best setting and its figures from these rows. Throws work_failed if none of them can be ranked.
void conclude(TuningResult& result, const Recording& rows, const Goal& goal);

}  // namespace wattune
