#include "host.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <thread>

#include "backend.hpp"

namespace earthquake {
namespace {

constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

std::uint64_t unused_bytes() {
  std::ifstream file("/proc/meminfo");
  for (std::string word; file >> word;) {
    if (std::uint64_t kib = 0; word == "MemAvailable:" && file >> kib) return kib * 1024;
  }
  return kUnlimited;
}

// A batch job or a container is killed at the tightest limit of its control group and those above it.
std::uint64_t control_group_bytes() {
  std::ifstream groups("/proc/self/cgroup");
  std::uint64_t tightest = kUnlimited;
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::string group = line.substr(3);; group.resize(group.rfind('/'))) {
      std::ifstream file("/sys/fs/cgroup" + group + "/memory.max");
      if (std::uint64_t limit = 0; file >> limit) tightest = std::min(tightest, limit);
      if (group.empty()) break;
    }
  }
  return tightest;
}

std::uint64_t address_space_bytes() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : kUnlimited;
}

}  // namespace

int default_threads() {
  if (const char* text = std::getenv("OMP_NUM_THREADS")) {
    if (const long asked = std::strtol(text, nullptr, 10); asked > 0) return std::min<long>(asked, kMaxThreads);
  }
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::clamp<int>(std::thread::hardware_concurrency(), 1, kMaxThreads);
}

void require_memory(std::uint64_t needed_bytes, std::uint64_t available_bytes, const char* kind) {
  if (needed_bytes <= available_bytes) return;
  throw Error(Status::kBadUsage, fmt::format("this side needs {} MiB of {} memory, and {} MiB are available",
                                             needed_bytes >> 20, kind, available_bytes >> 20));
}

void require_host_memory(std::uint64_t needed_bytes) {
  require_memory(needed_bytes, std::min({unused_bytes(), control_group_bytes(), address_space_bytes()}), "host");
}

}  // namespace earthquake
