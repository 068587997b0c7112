#pragma once

#include <string>

namespace wattune {

// False where this process runs in a container and files written at that path vanish with the container. The path
// need not exist yet.
bool outlasts_container(const std::string& path);

}  // namespace wattune
