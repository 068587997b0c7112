#include "meter/heat_watch.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace wattune {

TEST(HeatWatch, EndsWhereTheTemperatureLevelsOffAndNotWhileItClimbs) {
  HeatWatch watch(68, 1000);
  std::optional<HeatEnd> end;
  double celsius = 0;
  for (double t_s = 0; !end; t_s += 1) end = watch.add(t_s, celsius = std::round(60 - 30 * std::exp(-t_s / 40)), false);
  EXPECT_EQ(end, HeatEnd::levelled_off);
  EXPECT_GE(celsius, 59);
}

}  // namespace wattune
