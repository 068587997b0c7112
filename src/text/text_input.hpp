#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace wattune {

// A file's text as UTF-8, piece by piece. It may be gzip-compressed, and UTF-16 with a byte-order mark.
// "-" is standard input.
class TextInput {
 public:
  static constexpr std::size_t kLongestLine = 1U << 20;

  explicit TextInput(const std::string& path);
  TextInput(const TextInput&) = delete;
  TextInput& operator=(const TextInput&) = delete;
  ~TextInput();

  const std::string& name() const { return name_; }

  // The start of the text, for telling what it is. Call it before reading.
  std::string_view head();

  // With its ending, which the last line may lack. Valid until the next call.
  std::optional<std::string_view> next_line();
  std::size_t line_number() const { return line_number_; }

  // For text that has no lines to speak of; empty at the end.
  std::string_view next_piece();

 private:
  class Decoder;

  bool refill();

  std::string name_;
  std::unique_ptr<Decoder> decoder_;
  std::string text_;
  std::size_t position_ = 0;
  std::size_t line_number_ = 0;
};

// The length of the first line with its ending (LF, CRLF or CR), or npos if it has none.
std::size_t line_length(std::string_view text);

}  // namespace wattune
