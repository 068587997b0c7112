#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace wattune::nvml {

// Keeps NVML calls with their answers, so that a test can play a real driver back. docs/doctor.md has the format.
class CallLog {
 public:
  static CallLog& instance();

  void start();
  bool is_on() const { return on_; }
  std::string text() const;

  template <class... Args>
  void add(const char* name, double start_s, double end_s, int status, Args... args) {
    const std::lock_guard lock(mutex_);
    add_line(name, start_s, end_s, status, {argument(args)...});
  }

 private:
  // Inputs are written as numbers. Outputs are written as text, or as a list of 32-bit words.
  std::string argument(long long number) { return std::to_string(number); }
  std::string argument(void* handle);
  std::string argument(void** handle) { return "[" + argument(*handle) + ",0]"; }
  std::string argument(const char* text);
  std::string argument(char* text) { return argument(static_cast<const char*>(text)); }
  template <class T>
  std::string argument(T* output) {
    return words_of(output, sizeof(T));
  }

  static std::string words_of(const void* output, std::size_t bytes);
  void add_line(const char* name, double start_s, double end_s, int status, const std::vector<std::string>& arguments);

  std::atomic<bool> on_ = false;
  mutable std::mutex mutex_;
  double started_s_ = 0;
  std::map<void*, std::size_t> handles_;  // an address would mean nothing in a replay
  std::string lines_;
};

}  // namespace wattune::nvml
