#pragma once

#include <array>
#include <string>
#include <vector>

namespace wattune {

// What Wang and Chu's analytical model knows of a GPU, under the paper's names: l_ is a latency and d_ a service time,
// both in core cycles.
struct GpuSpec {
  std::string device;
  std::vector<double> core_mhz, mem_mhz;  // ascending
  double default_core_mhz = 0, default_mem_mhz = 0;

  double a_l = 0, b_l = 0, a_d = 0, b_d = 0;  // DRAM
  double l_l2 = 0, d_l2 = 0, l_inst = 0, d_inst = 0, l_sh = 0, d_sh = 0, d_dp = 0, d_tex = 0;
  double warps_max = 0, sm_count = 0, cores_sm = 0, tex_units = 0;
  double occupancy_threshold = 0;
};

inline constexpr auto kSpecNumbers = std::to_array<std::pair<const char*, double GpuSpec::*>>({
    {"default_core_mhz", &GpuSpec::default_core_mhz},
    {"default_mem_mhz", &GpuSpec::default_mem_mhz},
    {"a_l", &GpuSpec::a_l},
    {"b_l", &GpuSpec::b_l},
    {"a_d", &GpuSpec::a_d},
    {"b_d", &GpuSpec::b_d},
    {"l_l2", &GpuSpec::l_l2},
    {"d_l2", &GpuSpec::d_l2},
    {"l_inst", &GpuSpec::l_inst},
    {"d_inst", &GpuSpec::d_inst},
    {"l_sh", &GpuSpec::l_sh},
    {"d_sh", &GpuSpec::d_sh},
    {"d_dp", &GpuSpec::d_dp},
    {"d_tex", &GpuSpec::d_tex},
    {"warps_max", &GpuSpec::warps_max},
    {"sm_count", &GpuSpec::sm_count},
    {"cores_sm", &GpuSpec::cores_sm},
    {"tex_units", &GpuSpec::tex_units},
    {"occupancy_threshold", &GpuSpec::occupancy_threshold},
});

}  // namespace wattune
