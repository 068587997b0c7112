// Where copies of the guardian are, and what an administrator has to do so that a user may start one as root.
#pragma once

#include <string>
#include <vector>

namespace wattune {

inline constexpr const char* kUsualGuardian = "/usr/local/bin/wattune-guardian";

// The one that was installed with this code. Throws if it is missing.
std::string own_guardian();

// Those that a sudoers rule may name, the likeliest first.
std::vector<std::string> guardians_for_sudo();

// Lets a user or a %group start that program as root, with no arguments.
std::string sudoers_rule(const std::string& who, const std::string& guardian);

// Indented lines for an administrator: the command that allows this user, and the rule that it amounts to.
std::string sudo_remedy();

}  // namespace wattune
