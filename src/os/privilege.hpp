#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace wattune {

// The ordinary user who raised this process to root through sudo, if one did.
std::optional<uid_t> sudo_user();

// Gives up root for good, and points HOME, USER and LOGNAME at that user.
void become_user(uid_t user);

// GPU drivers ask for CAP_SYS_ADMIN, which root in a container often lacks.
bool has_admin_capability();

// Whether the file exists and only root could replace it: it and every folder above it are root's alone.
bool only_root_can_change(const std::string& path);

}  // namespace wattune
