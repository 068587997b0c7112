#include "rerun/output_watcher.hpp"

#include "base/secrets.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

constexpr std::size_t kLongestLine = 1U << 20;
constexpr std::size_t kTailBytes = 2000;

}  // namespace

void OutputWatcher::add(int stream, std::string_view bytes) {
  tail_ += bytes;
  if (tail_.size() > 4 * kTailBytes) tail_.erase(0, tail_.size() - 2 * kTailBytes);
  if (!pattern_ && !digests_) return;
  std::string& line = lines_.at(stream - 1);
  for (const char c : bytes) {
    line += c;
    // Progress bars end their lines with a carriage return alone.
    if (c == '\n' || c == '\r') end_line(stream);
    if (line.size() < kLongestLine) continue;
    if (stream == 1) digest_.add(std::string_view(line).substr(0, kLongestLine / 2));
    line.erase(0, kLongestLine / 2);
  }
}

void OutputWatcher::finish() {
  for (const int stream : {1, 2}) end_line(stream);
}

std::string OutputWatcher::tail() const {
  // A program that fails often repeats its options. The cut comes last, since it may part a secret from its name.
  const std::string masked = output_without_secrets(tail_);
  return std::string(trim(std::string_view(masked).substr(masked.size() - std::min(masked.size(), kTailBytes))));
}

void OutputWatcher::end_line(int stream) {
  std::string& line = lines_.at(stream - 1);
  const std::string_view text = std::string_view(line).substr(0, line.find_last_not_of("\r\n") + 1);
  if (const auto seconds = pattern_ && !text.empty() ? pattern_->seconds_in(text) : std::nullopt) {
    time_s_ = seconds;
  } else if (stream == 1) {
    digest_.add(line);
  }
  line.clear();
}

}  // namespace wattune
