#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace wattune {

struct PowerLimit {
  double min_w = 0;
  double max_w = 0;
  double set_w = 0;
  double enforced_w = 0;
};

// The values that a GPU's knobs can take.
struct Knobs {
  // The core clocks at each memory clock, ascending.
  std::map<unsigned, std::vector<unsigned>> core_mhz_by_mem;
  std::optional<PowerLimit> power_limit;
  // True on cards that have no clock locks.
  bool uses_application_clocks = false;
  // How long a new clock usually takes to arrive on such a card. `GpuHold::clock_delay_s` also knows this very card.
  double clock_delay_s = 0;
  // The card chooses its own core clock below the one that is set, even under load and with nothing holding it down.
  bool runs_below_its_ceiling = false;

  // Of `core_mhz` at the highest memory clock, or of `mem_mhz`; ascending.
  std::vector<unsigned> clocks(std::string_view knob) const;

  // Keeps only what the other GPU can take too.
  void intersect(const Knobs& other);
};

}  // namespace wattune
