#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

namespace wattune {

void write_log_line(std::string_view prefix, std::string_view text);

// Progress, on standard error.
template <class... Args>
void note(fmt::format_string<Args...> format, Args&&... args) {
  write_log_line("", fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write_log_line("warning: ", fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace wattune
