#include "text/python_json.hpp"

#include <utility>

namespace wattune {
namespace {

constexpr std::string_view kMinusInfinity = "-Infinity";

bool starts_non_finite(std::string_view word) {
  return kMinusInfinity.starts_with(word) || kMinusInfinity.substr(1).starts_with(word) ||
         std::string_view("NaN").starts_with(word);
}

}  // namespace

std::string_view PythonJsonText::next_piece() {
  piece_.clear();
  while (piece_.empty()) {
    const std::string_view text = input_.next_piece();
    if (text.empty()) return piece_ = std::exchange(word_, {});
    for (const char letter : text) {
      if (!in_string_ && (!word_.empty() || letter == 'N' || letter == 'I' || letter == '-')) {
        word_ += letter;
        if (word_ == "NaN" || word_.ends_with("Infinity")) word_ = "null";
        if (!starts_non_finite(word_)) piece_ += std::exchange(word_, {});
      } else {
        piece_ += letter;
      }
      if (letter == '"' && !escaped_) in_string_ = !in_string_;
      escaped_ = in_string_ && !escaped_ && letter == '\\';
    }
  }
  return piece_;
}

}  // namespace wattune
