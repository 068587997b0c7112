#include "auto/job_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace wattune {
namespace {

constexpr std::size_t kMostLogs = 16;
// The numbers below belong to the job's own streams.
constexpr int kFirstLogStream = 3;

}  // namespace

void JobOutput::follow_file(const std::string& path) {
  std::error_code ignored;
  const auto is_same = [&](const Log& log) {
    return log.path == path || std::filesystem::equivalent(log.path, path, ignored);
  };
  // A process's descriptors go when it does.
  std::erase_if(logs_, [&](const Log& log) {
    return log.path.starts_with("/proc/") && !std::filesystem::exists(log.path, ignored);
  });
  if (logs_.size() < kMostLogs && std::ranges::none_of(logs_, is_same)) logs_.push_back({path, FileFollower(path)});
}

void JobOutput::follow_process(pid_t pid) {
  for (const int stream : {2, 1}) {
    const std::string path = fmt::format("/proc/{}/fd/{}", pid, stream);
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) follow_file(path);
  }
}

std::vector<Mark> JobOutput::take_marks() {
  for (std::size_t i = 0; i < logs_.size(); ++i) {
    if (const auto news = logs_[i].follower.read(); !news.bytes.empty())
      printed_.add(kFirstLogStream + static_cast<int>(i), news.bytes, news.t_s);
  }
  return printed_.take_marks();
}

}  // namespace wattune
