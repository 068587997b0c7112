#include "live/server/latency_target.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace wattune {
LatencyTarget parse_latency_target(std::string_view text) {
  const std::size_t colon = text.find(':'), equals = text.find('=');
  if (colon >= equals || equals == std::string_view::npos)
    throw bad_input("'{}' is not a target such as first-token:p90=750ms or request:mean=2s", excerpt(text));
  LatencyTarget target{std::string(text), kLatencyNames.parse(lowercase(trim(text.substr(0, colon))))};
  const std::string statistic = lowercase(trim(text.substr(colon + 1, equals - colon - 1)));
  if (statistic != "mean") {
    const auto percent = statistic.starts_with('p') ? parse_number(statistic.substr(1)) : std::nullopt;
    if (!(percent > 0 && percent < 100))
      throw bad_input("'{}' is neither mean nor a percentile such as p90", excerpt(statistic));
    target.share = *percent / 100;
  }
  // Latencies are spoken of in seconds and in milliseconds alike.
  if (parse_number(trim(text.substr(equals + 1)))) throw bad_input("'{}' needs a unit, such as ms or s", excerpt(text));
  target.seconds = parse_duration_s(text.substr(equals + 1));
  if (target.seconds <= 0) throw bad_input("the time in '{}' has to be above 0", excerpt(text));
  return target;
}

}  // namespace wattune
