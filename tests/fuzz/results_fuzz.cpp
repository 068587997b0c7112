#include <cmath>

#include "fuzzing.hpp"
#include "results/results_file.hpp"

using namespace wattune;

// Whatever is read is finite, and is JSON that the store can read back.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return refused_or_done(bytes, size, [](const std::string& text) {
    TextInput input(file_with(text));
    read_results(input, [](const Measurement& run) {
      for (const auto& value : {run.time_s, run.power_w, run.energy_j})
        require(!value || (std::isfinite(*value) && *value > 0));
      for (const auto& [name, value] : run.counters) require(std::isfinite(value));
      const std::string record = json_text(run);
      require(Json::parse(record).get<Measurement>().status == run.status);
    });
  });
}
