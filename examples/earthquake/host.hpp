// What this machine has to offer.
#pragma once

#include <cstdint>

namespace earthquake {

constexpr int kMaxThreads = 1024;

int default_threads();
void require_memory(std::uint64_t needed_bytes, std::uint64_t available_bytes, const char* kind);
void require_host_memory(std::uint64_t needed_bytes);

}  // namespace earthquake
