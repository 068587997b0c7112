#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/error.hpp"

namespace wattune {

inline void require(bool promise) {
  if (!promise) std::abort();
}

// Any other error than bad input is a finding.
template <class Work>
int refused_or_done(const std::uint8_t* bytes, std::size_t size, Work work) {
  try {
    work(std::string(bytes, bytes + size));
  } catch (const Error& error) {
    require(error.fault() == Fault::bad_input);
  }
  return 0;
}

// The path of a file in memory that holds this text until the next call.
inline std::string file_with(const std::string& text) {
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, text.data(), text.size(), 0) == std::ssize(text));
  return fmt::format("/proc/self/fd/{}", file);
}

}  // namespace wattune
