#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace wattune {

// The kinds of error. Each one's value is the exit status that the command reports.
enum class Fault { work_failed = 1, bad_input = 2, device = 3, not_runnable = 126, not_found = 127 };

// The message names the cause and, where there is one, the next step.
class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}
  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

template <class... Args>
Error work_failed(fmt::format_string<Args...> format, Args&&... args) {
  return {Fault::work_failed, fmt::format(format, std::forward<Args>(args)...)};
}

template <class... Args>
Error bad_input(fmt::format_string<Args...> format, Args&&... args) {
  return {Fault::bad_input, fmt::format(format, std::forward<Args>(args)...)};
}

template <class... Args>
Error device_error(fmt::format_string<Args...> format, Args&&... args) {
  return {Fault::device, fmt::format(format, std::forward<Args>(args)...)};
}

}  // namespace wattune
