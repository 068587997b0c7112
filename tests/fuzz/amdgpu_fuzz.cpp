#include <cmath>

#include "device/amd/sysfs.hpp"
#include "fuzzing.hpp"

using namespace wattune;

// Whatever a driver's file holds, no clock comes out as absurd and no energy as infinite.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return refused_or_done(bytes, size, [](const std::string& text) {
    require(amd::core_clock_range_in(text).value_or(amd::CoreClockRange{}).ceiling_mhz < 20000);
    require(amd::top_level_mhz(text).value_or(0) < 20000);
    require(std::isfinite(amd::joules_in_metrics(text).value_or(0)));
    amd::fields_in(text, '=');
  });
}
