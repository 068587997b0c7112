#include "device/nvidia/call_log.hpp"

#include <cstring>

#include "base/json.hpp"
#include "os/host.hpp"

namespace wattune::nvml {
namespace {

// Lists are read into large buffers, whose unused end is left out.
constexpr std::size_t kWordsAlwaysKept = 16;

}  // namespace

CallLog& CallLog::instance() {
  static CallLog log;
  return log;
}

void CallLog::start() {
  const std::lock_guard lock(mutex_);
  started_s_ = monotonic_s();
  lines_ = json_text({{"format", "wattune-driver-calls"}, {"version", 1}, {"wattune", WATTUNE_VERSION}}) + "\n";
  on_ = true;
}

std::string CallLog::text() const {
  const std::lock_guard lock(mutex_);
  return lines_;
}

std::string CallLog::argument(void* handle) {
  return std::to_string(handles_.try_emplace(handle, handles_.size() + 1).first->second);
}

std::string CallLog::argument(const char* text) { return json_text(text); }

std::string CallLog::words_of(const void* output, std::size_t bytes) {
  std::vector<std::uint32_t> words(bytes / sizeof(std::uint32_t));
  std::memcpy(words.data(), output, words.size() * sizeof(std::uint32_t));
  while (words.size() > kWordsAlwaysKept && words.back() == 0) words.pop_back();
  return json_text(words);
}

void CallLog::add_line(const char* name, double start_s, double end_s, int status,
                       const std::vector<std::string>& arguments) {
  lines_ += fmt::format(R"({{"t_s":{:.6f},"took_s":{:.6f},"call":"{}","status":{},"args":[{}]}})", start_s - started_s_,
                        end_s - start_s, name, status, join(arguments, ","));
  lines_ += '\n';
}

}  // namespace wattune::nvml
