#pragma once

#include <sys/types.h>

#include <optional>

namespace wattune {

// The ordinary user who raised this process to root through sudo, if one did.
std::optional<uid_t> sudo_user();

// Gives up root for good, and points HOME, USER and LOGNAME at that user.
void become_user(uid_t user);

// The NVIDIA driver asks for CAP_SYS_ADMIN, which root in a container often lacks.
bool has_admin_capability();

}  // namespace wattune
