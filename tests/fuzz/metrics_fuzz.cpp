#include "base/text.hpp"
#include "fuzzing.hpp"
#include "live/server/latency_target.hpp"

using namespace wattune;

// The text is a target, and also pages between NUL bytes. Whatever they say, a budget stays between empty and full.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  refused_or_done(bytes, size, [](const std::string& text) { require(parse_latency_target(text).seconds > 0); });
  return refused_or_done(bytes, size, [](const std::string& text) {
    LatencyBudget budget(parse_latency_target("token:p90=100ms"));
    ServerReading last;
    for (const std::string_view page : split(text, '\0')) {
      const ServerReading reading = read_metrics_page(page);
      if (!reading.is_restart_after(last)) budget.add(reading.since(last), 1, false);
      require(budget.fullness() >= 0 && budget.fullness() <= 1);
      last = reading;
    }
  });
}
