#pragma once

#include <optional>
#include <string>

#include "base/clock.hpp"

namespace wattune {

double monotonic_s();
void sleep_for_s(double seconds);
// The two calls above, for code that takes its time from a Clock.
Clock& real_clock();
// The processor time that the calling thread has used.
double thread_cpu_s();
std::string utc_now();

// An empty variable counts as unset.
std::optional<std::string> environment(const char* name);

// The folder that an XDG variable names, or its default below the home folder, with "wattune" added.
std::string user_folder(const char* xdg_variable, const char* below_home);

// Where sysfs is mounted: WATTUNE_SYSFS_DIR, or /sys.
std::string sysfs_folder();

std::string host_name();

// The file of the running program.
std::string own_program();

// Changes with each boot.
std::string boot_id();

// 128 random bits as hexadecimal digits.
std::string random_token();

}  // namespace wattune
