#pragma once

#include <string>

#include "base/json.hpp"
#include "space/space.hpp"

namespace wattune {

Json space_json(const Space& space, bool with_settings);
std::string space_text(const Space& space);

}  // namespace wattune
