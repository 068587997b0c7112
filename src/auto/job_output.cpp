#include "auto/job_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace wattune {
namespace {

constexpr std::size_t kMostLogs = 16;

}  // namespace

int JobOutput::free_stream() const {
  // The numbers below belong to the job's own streams.
  int stream = 3;
  while (std::ranges::count(logs_, stream, &Log::stream) > 0) ++stream;
  return stream;
}

void JobOutput::follow_file(const std::string& path) {
  std::error_code ignored;
  const auto is_same = [&](const Log& log) {
    return log.path == path || std::filesystem::equivalent(log.path, path, ignored);
  };
  if (logs_.size() < kMostLogs && std::ranges::none_of(logs_, is_same))
    logs_.push_back({path, FileFollower(path), free_stream()});
}

void JobOutput::follow_process(pid_t pid) {
  for (const int stream : {2, 1}) {
    const std::string path = fmt::format("/proc/{}/fd/{}", pid, stream);
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) follow_file(path);
  }
}

std::vector<Mark> JobOutput::take_marks() {
  for (Log& log : logs_) {
    if (const auto news = log.follower.read(); !news.bytes.empty()) printed_.add(log.stream, news.bytes, news.t_s);
  }
  // A process's descriptors go when it does, and its number may then become another user's.
  std::erase_if(logs_, [](const Log& log) { return log.path.starts_with("/proc/") && !log.follower.is_there(); });
  return printed_.take_marks();
}

}  // namespace wattune
