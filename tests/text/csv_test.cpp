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

RC_GTEST_PROP(CsvSplitter, ReadsBackWhatIsWritten, ()) {
  const auto any_text = rc::gen::container<std::string>(rc::gen::elementOf(std::string("a=' ,;\t\"\r\n")));
  const auto texts = *rc::gen::container<std::vector<std::string>>(3, any_text);
  const std::string written = csv_text(texts[0]) + "," + csv_text(texts[1]) + "," + csv_text(texts[2]) + "\n";
  CsvSplitter row(',');
  for (std::string_view rest = written; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n") + 1);
    rest.remove_prefix(line.size());
    RC_ASSERT(row.add_line(line) == rest.empty());
  }
  RC_ASSERT(row.size() == texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) RC_ASSERT(std::string(unguarded(row[i])) == texts[i]);
}

TEST(CsvSplitter, KeepsStrayQuotesAsText) {
  const std::vector<std::string> cells{"5\" disk", "say \"hi\" now", "b, c", ""};
  CsvSplitter row(',');
  ASSERT_TRUE(row.add_line(R"(5" disk,"say "hi" now", "b, c" ,)"));
  ASSERT_EQ(row.size(), cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i) EXPECT_EQ(row[i], cells[i]);
}

}  // namespace wattune
