#include "text/text_table.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace wattune {
namespace {

// One column for each UTF-8 character.
std::size_t width_of(const std::string& text) {
  return std::count_if(text.begin(), text.end(), [](char c) { return (static_cast<unsigned char>(c) & 0xc0) != 0x80; });
}

}  // namespace

TextTable::TextTable(std::vector<std::string> titles) {
  for (std::string& title : titles) {
    right_aligned_.push_back(title.ends_with('>'));
    if (right_aligned_.back()) title.pop_back();
  }
  add(std::move(titles));
}

void TextTable::add(std::vector<std::string> cells) {
  cells.resize(right_aligned_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::string TextTable::text() const {
  std::vector<std::size_t> widths(right_aligned_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      line += "  " + (right_aligned_[i] ? padding + row[i] : row[i] + padding);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string TextTable::markdown() const {
  std::string text;
  for (const auto& row : rows_) {
    for (const std::string& cell : row) {
      text += "| ";
      for (const char c : cell)
        text += std::string_view("\\`*_~[]<>|&$!").find(c) == std::string_view::npos ? std::string{c}
                                                                                     : std::string{'\\', c};
      text += ' ';
    }
    text += "|\n";
    if (&row != rows_.data()) continue;
    for (const bool right : right_aligned_) text += right ? "|---:" : "|---";
    text += "|\n";
  }
  return text;
}

}  // namespace wattune
