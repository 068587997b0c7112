#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "base/log.hpp"

namespace wattune {

// Keeps what a thread of ours has to say until the user's thread comes by, since the user's logger may need a lock,
// such as Python's, that the user's thread holds while it waits for ours.
class HeldMessages {
 public:
  // From now on, this thread's messages wait here.
  void catch_own() {
    set_thread_message_sink([this](bool is_warning, const std::string& text) {
      const std::lock_guard lock(mutex_);
      if (waiting_.size() < kMostWaiting) waiting_.emplace_back(is_warning, text);
      has_any_ = true;
    });
  }

  std::vector<std::pair<bool, std::string>> take() {
    if (!has_any_) return {};
    const std::lock_guard lock(mutex_);
    has_any_ = false;
    return std::exchange(waiting_, {});
  }

  void say() {
    for (const auto& [is_warning, text] : take()) log_message(is_warning, text);
  }

 private:
  static constexpr std::size_t kMostWaiting = 100;

  std::mutex mutex_;
  std::vector<std::pair<bool, std::string>> waiting_;
  std::atomic<bool> has_any_ = false;
};

}  // namespace wattune
