// The analytical model of a kernel's time across clocks, from Wang and Chu (ICPADS 2018).
#pragma once

#include <set>

#include "base/measurement.hpp"
#include "predict/gpu_spec.hpp"
#include "predict/learned/learned_model.hpp"

namespace wattune::wang2018 {

inline constexpr std::string_view kName = "wang2018";

enum class Regime { full_comp, full_mem, lack_wait, lack_no_wait };
inline constexpr Names<Regime, 4> kRegimeNames{"a regime", {"FULL_COMP", "FULL_MEM", "LACK_WAIT", "LACK_NO_WAIT"}};

enum class Hint { texture, branch, hide_cold_miss };
inline constexpr Names<Hint, 3> kHintNames{"a hint", {"texture", "branch", "hide-cold-miss"}};
using Hints = std::set<Hint>;

// What one warp of a kernel does.
struct Kernel {
  double warps = 0, occupancy = 0;
  double global = 0, miss_rate = 0, shared = 0, instructions = 0, fp64 = 0;
  double texture = 0, branches = 0;  // 0 without their hint
  bool hides_cold_miss = false;

  // Throws bad_input naming the counters that are missing or impossible.
  static Kernel of(const Measurement& profile, const Hints& hints = {});
};

struct Clocks {
  double core_mhz = 0, mem_mhz = 0;

  // A clock that the setting lacks is at the GPU's default.
  static Clocks of(const Setting& setting, const GpuSpec& gpu);
  Setting setting() const { return {{kCoreMhz, core_mhz}, {kMemMhz, mem_mhz}}; }
};

struct Estimate {
  double cycles = 0;  // of one round: one set of resident warps, run to completion
  Regime regime = Regime::full_comp;
  double time_s = 0;
};

Estimate estimate(const GpuSpec& gpu, const Kernel& kernel, Clocks clocks);

// The analytical model, in the form in which the learned model uses it.
TimeRatio time_ratio(GpuSpec gpu);

}  // namespace wattune::wang2018
