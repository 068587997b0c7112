#include "base/text.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/error.hpp"
#include "base/setting.hpp"
#include "base/units.hpp"
#include "os/spawn.hpp"

namespace wattune {
namespace {

TEST(Text, AShellReadsAQuotedWordBack) {
  std::mt19937 random(1);
  const std::string_view alphabet = "a '\"\\$`*;\n~#!(é";
  for (int round = 0; round < 50; ++round) {
    std::string word;
    for (std::size_t length = random() % 8; length > 0; --length) word += alphabet[random() % alphabet.size()];
    EXPECT_EQ(capture({"sh", "-c", "printf %s " + shell_quote(word)}).output, word);
  }
}

TEST(Text, ValuesAreNumbersOnlyWhereNothingIsLost) {
  EXPECT_EQ(parse_value("256"), Value(256.0));
  EXPECT_EQ(parse_value("-0.5"), Value(-0.5));
  for (const char* text : {"007", "1.0", "1e3", "+1", "nan", "", "12345678901234567890"}) {
    EXPECT_EQ(parse_value(text), Value(text));
  }
}

TEST(Units, AreReadAsPeopleWriteThem) {
  EXPECT_DOUBLE_EQ(parse_duration_s("250ms"), 0.25);
  EXPECT_DOUBLE_EQ(parse_duration_s("5 MIN"), 300);
  EXPECT_DOUBLE_EQ(parse_fraction("2.5%"), 0.025);
  EXPECT_DOUBLE_EQ(parse_fraction("0.05"), 0.05);
  EXPECT_DOUBLE_EQ(parse_power_w("1.2kW"), 1200);
  for (const char* text : {"", "ms", "-1s", "1x", "inf", "1e308d"}) EXPECT_THROW(parse_duration_s(text), Error) << text;
}

}  // namespace
}  // namespace wattune
