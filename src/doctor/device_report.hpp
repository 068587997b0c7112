#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "device/device.hpp"

namespace wattune {

struct Permission {
  std::optional<bool> may_set;
  std::string reason;
};

std::string device_text(const Gpu& gpu, const Permission& permission);
nlohmann::ordered_json device_json(const Gpu& gpu, const Permission& permission);

}  // namespace wattune
