#include <cmath>

#include "base/text.hpp"
#include "fuzzing.hpp"
#include "logs/timestamp.hpp"

using namespace wattune;

// Each line is a time that can be printed, and from 1970 on reads back the same.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return refused_or_done(bytes, size, [](const std::string& text) {
    TimestampReader reader;
    for (const std::string_view line : split(text, '\n')) {
      const double t_s = reader.read(line);
      const std::string printed = timestamp_text(t_s);
      if (t_s >= 0 && t_s < 1e10) require(std::abs(TimestampReader().read(printed) - t_s) < 1e-3);
    }
  });
}
