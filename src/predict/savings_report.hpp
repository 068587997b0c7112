#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "predict/savings.hpp"

namespace wattune {

std::string savings_text(const DeviceSavings& device, bool every_setting);
nlohmann::ordered_json savings_json(const std::vector<DeviceSavings>& devices);

}  // namespace wattune
