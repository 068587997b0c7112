#pragma once

#include <array>
#include <string_view>

#include "base/measurement.hpp"

namespace wattune {

// The columns that hold a field as it is, for the reader and the writer.
inline constexpr std::array<std::pair<std::string_view, std::optional<double> Measurement::*>, 4> kExtraNumberColumns{
    {{"energy_j", &Measurement::energy_j},
     {"energy_error_j", &Measurement::energy_error_j},
     {"wall_s", &Measurement::wall_s},
     {"cpu_energy_j", &Measurement::cpu_energy_j}}};
inline constexpr std::array<std::pair<std::string_view, std::string Measurement::*>, 6> kExtraTextColumns{
    {{"machine", &Measurement::machine},
     {"driver", &Measurement::driver},
     {"taken_at", &Measurement::taken_at},
     {"vendor", &Measurement::vendor},
     {"architecture", &Measurement::architecture},
     {"detail", &Measurement::detail}}};

// Tells a program's parameter from a counter.
inline constexpr std::string_view kParameterPrefix = "param:";

}  // namespace wattune
