#include "text/csv.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace wattune {
namespace {

std::vector<std::string> cells_of(const std::string& line, char separator) {
  CsvSplitter row(separator);
  RC_ASSERT(row.add_line(line));
  std::vector<std::string> cells;
  for (std::size_t i = 0; i < row.size(); ++i) cells.emplace_back(row[i]);
  return cells;
}

}  // namespace

RC_GTEST_PROP(CsvSplitter, SplitsALineAlikeWithAndWithoutAQuotedCell, ()) {
  const char separator = *rc::gen::elementOf(std::string(",;\t|"));
  const std::string rest = separator + *rc::gen::container<std::string>(rc::gen::elementOf(std::string("a1 ,;\t|"))) +
                           *rc::gen::element<std::string>("", "\n", "\r\n", "\r");
  RC_ASSERT(cells_of("first" + rest, separator) == cells_of("\"first\"" + rest, separator));
}

}  // namespace wattune
