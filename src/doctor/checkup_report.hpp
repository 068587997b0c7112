#pragma once

#include <nlohmann/json_fwd.hpp>

#include "doctor/checkup.hpp"

namespace wattune {

std::string checkup_text(const Checkup& checkup);
nlohmann::ordered_json checkup_json(const Checkup& checkup);

}  // namespace wattune
