#include "text/text_input.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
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

struct Encoding {
  std::string_view mark;  // its byte-order mark
  const char* name;
};

constexpr Encoding kEncodings[]{{{"\xFF\xFE\0\0", 4}, "UTF-32LE"}, {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
                                {"\xFF\xFE", "UTF-16LE"},          {"\xFE\xFF", "UTF-16BE"},
                                {"\xEF\xBB\xBF", "UTF-8"},         {"", "UTF-8"}};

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
    const std::size_t count = undecoded_ + read_bytes();
    ended_ = count < bytes_.size();
    char* source = bytes_.data();
    undecoded_ = count;
    if (!converter_) {
      const auto* marked = std::ranges::find_if(
          kEncodings, [&](const Encoding& one) { return std::string_view(source, count).starts_with(one.mark); });
      source += marked->mark.size();
      undecoded_ -= marked->mark.size();
      iconv_t converter = iconv_open("UTF-8", marked->name);
      if (reinterpret_cast<std::intptr_t>(converter) == -1)
        throw bad_input("{} is in {}, which this system cannot convert; save it as UTF-8", name_, marked->name);
      converter_.reset(converter);
    }
    char* target = decoded_.data();
    std::size_t room = decoded_.size();
    iconv(converter_.get(), &source, &undecoded_, &target, &room);
    text.append(decoded_.data(), target);
    lines_ += std::count(decoded_.data(), target, '\n');
    // A character that the chunk's end has cut in two is completed by the next chunk.
    if (undecoded_ > 0 && (ended_ || errno != EINVAL)) {
      throw bad_input("{}, line {}: this is not UTF-8 text; save the file in the UTF-8 encoding", name_, lines_ + 1);
    }
    std::copy_n(source, undecoded_, bytes_.data());
    return true;
  }

 private:
  std::size_t read_bytes() {
    const int count = gzread(file_.get(), &bytes_[undecoded_], static_cast<unsigned>(bytes_.size() - undecoded_));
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
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::vector<char> bytes_ = std::vector<char>(kChunkBytes);
  std::vector<char> decoded_ = std::vector<char>(3 * kChunkBytes);
  std::size_t undecoded_ = 0, lines_ = 0;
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
