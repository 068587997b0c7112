#pragma once

#include "device/device.hpp"

namespace wattune::nvidia {

std::unique_ptr<Load> load_on(const std::string& uuid, Load::Kind kind);

}  // namespace wattune::nvidia
