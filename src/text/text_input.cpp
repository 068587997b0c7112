#include "text/text_input.hpp"

#include <fcntl.h>
#include <unicode/ucnv.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "os/descriptor.hpp"

namespace wattune {
namespace {

constexpr std::size_t kHeadBytes = 1U << 20;
constexpr std::size_t kChunkBytes = 1U << 16;
// Real logs and caches shrink by 10 to 50 times.
constexpr z_off_t kHighestCompression = 300;
constexpr z_off_t kAlwaysAllowedBytes = 32 << 20;

}  // namespace

class TextInput::Decoder {
 public:
  Decoder(const std::string& path, std::string name) : name_(std::move(name)) {
    const int fd = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (fd < 0) throw bad_input("cannot read {}: {}", name_, last_error());
    file_.reset(gzdopen(fd, "rb"));
    gzbuffer(file_.get(), kChunkBytes);
  }

  // Appends more text. False at the end.
  bool append_to(std::string& text) {
    if (ended_) return false;
    const std::size_t count = read_bytes();
    ended_ = count < bytes_.size();
    const char* source = bytes_.data();
    UErrorCode status = U_ZERO_ERROR;
    if (from_.isNull() != 0) {
      std::int32_t mark = 0;
      const char* encoding = ucnv_detectUnicodeSignature(source, static_cast<int>(count), &mark, &status);
      source += mark;
      from_.adoptInstead(ucnv_open(encoding != nullptr ? encoding : "UTF-8", &status));
      to_.adoptInstead(ucnv_open("UTF-8", &status));
      ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
    }
    char* target = decoded_.data();
    ucnv_convertEx(to_.getAlias(), from_.getAlias(), &target, target + decoded_.size(), &source, bytes_.data() + count,
                   pivot_.data(), &pivot_source_, &pivot_target_, pivot_.data() + pivot_.size(), 0,
                   static_cast<UBool>(ended_), &status);
    text.append(decoded_.data(), target);
    lines_ += std::count(decoded_.data(), target, '\n');
    if (U_FAILURE(status) != 0) {
      throw bad_input("{}, line {}: this is not UTF-8 text; save the file in the UTF-8 encoding", name_, lines_ + 1);
    }
    return true;
  }

 private:
  std::size_t read_bytes() {
    const int count = gzread(file_.get(), bytes_.data(), static_cast<unsigned>(bytes_.size()));
    int code = Z_OK;
    gzerror(file_.get(), &code);
    if (code == Z_ERRNO) throw bad_input("cannot read {}: {}", name_, last_error());
    if (count < 0 || code != Z_OK) throw bad_input("{}: the gzip data is damaged or cut off", name_);
    const z_off_t expanded = gztell(file_.get());
    const z_off_t stored = gzoffset(file_.get());
    if (expanded > kAlwaysAllowedBytes && stored > 0 && expanded / stored > kHighestCompression) {
      throw bad_input("{} expands more than {} times, which is past the limit; unpack it first if it is genuine", name_,
                      kHighestCompression);
    }
    return count;
  }

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_{nullptr, gzclose};
  icu::LocalUConverterPointer from_, to_;
  std::vector<char> bytes_ = std::vector<char>(kChunkBytes);
  std::vector<char> decoded_ = std::vector<char>(3 * kChunkBytes);
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_source_ = pivot_.data();
  UChar* pivot_target_ = pivot_.data();
  std::size_t lines_ = 0;
  bool ended_ = false;
};

std::size_t line_length(std::string_view text) {
  // Looks a short way at a time, so that a file with only one kind of ending is not searched whole for the other.
  constexpr std::size_t kStride = 256;
  for (std::size_t from = 0; from < text.size(); from += kStride) {
    const std::string_view part = text.substr(from, kStride);
    const std::size_t feed = part.find('\n');
    const std::size_t end = std::min(feed, part.substr(0, feed).find('\r'));
    if (end != std::string_view::npos) return from + end + (text.substr(from + end, 2) == "\r\n" ? 2 : 1);
  }
  return std::string_view::npos;
}

TextInput::TextInput(const std::string& path)
    : name_(path == "-" ? "standard input" : path), decoder_(std::make_unique<Decoder>(path, name_)) {}

TextInput::~TextInput() = default;

std::string_view TextInput::head() {
  while (text_.size() < kHeadBytes && decoder_->append_to(text_)) {
  }
  return text_;
}

bool TextInput::refill() {
  text_.erase(0, std::exchange(position_, 0));
  return decoder_->append_to(text_);
}

std::optional<std::string_view> TextInput::next_line() {
  const auto unread = [&] { return std::string_view(text_).substr(position_); };
  std::size_t length = line_length(unread());
  // An ending at the very edge may be the first half of a CRLF.
  while (length >= unread().size() && unread().size() <= kLongestLine && refill()) length = line_length(unread());
  const std::string_view line = unread().substr(0, length);
  if (line.empty()) return std::nullopt;
  ++line_number_;
  if (line.size() > kLongestLine)
    throw bad_input("{}, line {}: it is longer than the limit of 1 MiB", name_, line_number_);
  position_ += line.size();
  return line;
}

std::string_view TextInput::next_piece() {
  while (position_ == text_.size() && refill()) {
  }
  return std::string_view(text_).substr(std::exchange(position_, text_.size()));
}

}  // namespace wattune
