#include <algorithm>
#include <cmath>

#include "fuzzing.hpp"
#include "logs/power_log.hpp"

using namespace wattune;

// Every sample is finite, and belongs to a GPU that the result names.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  return refused_or_done(bytes, size, [](const std::string& text) {
    TextInput input(file_with(text));
    std::size_t seen = 0;
    LogOptions options{.interval_s = 1, .gpus = text.size() % 3};
    if (text.size() % 2 == 0) options.columns = {"timestamp", "power.draw"};
    const auto gpus = read_power_log(input, options, [&](std::size_t gpu, double t_s, double power_w) {
      require(std::isfinite(t_s) && std::isfinite(power_w) && power_w >= 0);
      seen = std::max(seen, gpu + 1);
    });
    require(seen <= gpus.size());
  });
}
