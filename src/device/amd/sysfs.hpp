// The text and binary files that the amdgpu driver keeps for a device.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace wattune::amd {

// Without the white space around it. Empty if the file cannot be read.
std::string text_in(const std::string& path);
std::optional<double> number_in_file(const std::string& path);

// One write, as the driver wants each command. Throws NotPermitted, or a device error.
void write_to(const std::string& path, const std::string& text);
// Throws NotPermitted unless the file could be written.
void check_writable(const std::string& path);
// The driver offers this file only for reading, even to root.
bool is_read_only(const std::string& path);

// Lines of a name, the separator and a value, as in `uevent` and KFD's `properties`.
std::map<std::string, std::string, std::less<>> fields_in(std::string_view text, char separator);

// What `pp_od_clk_voltage` says of the core clock.
struct CoreClockRange {
  unsigned floor_mhz = 0, ceiling_mhz = 0;
  std::optional<unsigned> lowest_mhz;  // that the floor can be set to
};
// Nothing on cards that have voltage steps or an offset in place of a range.
std::optional<CoreClockRange> core_clock_range_in(std::string_view text);

// The highest of the levels in a file such as `pp_dpm_mclk`.
std::optional<unsigned> top_level_mhz(std::string_view text);

// The energy counter in `gpu_metrics`. Nothing for a version whose layout is not known.
std::optional<double> joules_in_metrics(std::string_view bytes);
// Processors with built-in graphics have a format of their own.
bool is_apu_metrics(std::string_view bytes);

}  // namespace wattune::amd
