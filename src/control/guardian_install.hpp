#pragma once

#include <string>

namespace wattune {

// Installs a root-owned copy of the guardian, and a sudoers rule that lets this user, or this %group, start it. Rules
// that were added before stay. It asks sudo for root where needed, and returns the rule.
std::string install_guardian_for(const std::string& who);

}  // namespace wattune
