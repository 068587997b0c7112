#include "base/gpu_name.hpp"

#include <gtest/gtest.h>

namespace wattune {
namespace {

TEST(GpuName, IgnoresCaseSpacingVendorAndMissingDetail) {
  for (const auto& [a, b] : {std::pair{"gtx1080ti", "GeForce GTX 1080 Ti"},
                             {"V100", "Tesla V100-SXM2-16GB"},
                             {"A100", "NVIDIA A100-PCIE-40GB"},
                             {"A100-SXM-80GB", "NVIDIA A100-SXM4-80GB"},
                             {"GTXTitanX", "GeForce GTX TITAN X"},
                             {"4 x H100", "4 x NVIDIA H100 80GB HBM3"}}) {
    EXPECT_TRUE(same_gpu_model(a, b) && same_gpu_model(b, a)) << a;
  }
}

TEST(GpuName, TellsModelsVariantsAndCountsApart) {
  for (const auto& [a, b] : {std::pair{"GTX 1080", "GTX 1080 Ti"},
                             {"GTX 980", "GTX 980 Ti"},
                             {"A10", "A100"},
                             {"A100-PCIe-40GB", "A100-SXM-80GB"},
                             {"4 x H100", "H100"},
                             {"H100 PCIe", "H100 80GB HBM3"},
                             {"GTX Titan", "Titan RTX"},
                             {"", ""}}) {
    EXPECT_FALSE(same_gpu_model(a, b) || same_gpu_model(b, a)) << a;
  }
}

}  // namespace
}  // namespace wattune
