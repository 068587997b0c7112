// Where copies of the guardian are, and what an administrator has to do so that a user may start one as root.
#pragma once

#include <string>
#include <vector>

namespace wattune {

// The one that was installed with this code. Throws if it is missing.
std::string own_guardian();

// Those that a sudoers rule may name, the likeliest first.
std::vector<std::string> guardians_for_sudo();

// The sudoers rule for this user. It names a copy that only root can change.
std::string sudoers_line();

// Indented lines for an administrator: how to install such a copy, if there is none, and the rule.
std::string sudo_remedy();

}  // namespace wattune
