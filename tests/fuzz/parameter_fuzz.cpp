#include <cmath>

#include "fuzzing.hpp"
#include "space/parameter.hpp"

using namespace wattune;

// A parameter has values, within the limit, and its numbers are finite.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return refused_or_done(bytes, size, [](const std::string& text) {
    const Parameter parameter = parse_parameter(text);
    require(!parameter.values.empty() && parameter.values.size() <= kMostValues);
    for (const Value& value : parameter.values) require(value.index() != 0 || std::isfinite(std::get<double>(value)));
  });
}
