#pragma once

#include <string>
#include <vector>

namespace wattune {

// Columns lined up for a terminal. A title that ends in '>' is for numbers, and aligns its column to the right.
class TextTable {
 public:
  explicit TextTable(std::vector<std::string> titles);

  void add(std::vector<std::string> cells);
  std::string text() const;
  std::string markdown() const;

 private:
  std::vector<bool> right_aligned_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace wattune
