#include "base/text.hpp"
#include "fuzzing.hpp"
#include "live/server/latency_budget.hpp"
#include "live/server/metrics_page.hpp"

using namespace wattune;

// The text is a target, and also pages between NUL bytes. Whatever they say, a budget allows a clock that exists.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  refused_or_done(bytes, size, [](const std::string& text) { require(parse_latency_target(text).seconds > 0); });
  return refused_or_done(bytes, size, [](const std::string& text) {
    LatencyBudget budget(parse_latency_target("token:p90=100ms"));
    EngineReading last;
    for (const std::string_view page : split(text, '\0')) {
      const ServerReading reading = read_metrics_page(page);
      for (const auto& [labels, engine] : reading.engines) {
        budget.add({engine.is_restart_after(last) ? engine : engine.since(last), 1, 0.2});
        require(budget.allowed_fall() >= 0 && budget.allowed_fall() <= 1);
        last = engine;
      }
    }
  });
}
