#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wattune {

std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// A finite number that fills the whole text, written with a decimal point.
std::optional<double> parse_number(std::string_view text);

// The shortest text that reads back as the same number; whole numbers have no point or exponent.
std::string number_text(double value);

// "1 run", "2 runs".
std::string counted(std::size_t count, std::string_view noun);

// With control characters spelled out, so that a name from a file cannot drive the terminal.
std::string printable(std::string_view text);

// The start of a value, short enough for an error message.
std::string excerpt(std::string_view text);

// Text that a POSIX shell reads back as exactly these words.
std::string shell_quote(std::string_view word);
std::string exact_shell_line(const std::vector<std::string>& words);
// A command as it is stored and shown: the same, but with its secrets masked.
std::string shell_line(const std::vector<std::string>& words);

}  // namespace wattune
