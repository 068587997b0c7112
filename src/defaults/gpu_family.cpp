#include "defaults/gpu_family.hpp"

#include <re2/re2.h>

#include <array>
#include <deque>

namespace wattune {

GpuFamily family_of(const std::string& device) {
  struct Pattern {
    const char *words, *vendor, *architecture;
  };
  // The first that matches whole words counts. Intel comes early, as its A40 is not NVIDIA's.
  static constexpr auto kPatterns = std::to_array<Pattern>({
      {"Intel", "Intel", ""},
      {"Apple", "Apple", ""},
      {"Adreno|Qualcomm", "Qualcomm", ""},
      {"Mali", "ARM", ""},
      {"MI100", "AMD", "CDNA"},
      {R"(MI2\d0X?|gfx90a)", "AMD", "CDNA 2"},
      {R"(MI3[02]\d[AX]?|gfx942)", "AMD", "CDNA 3"},
      {R"((RX ?|W)5[3-7]\d0|gfx101\d)", "AMD", "RDNA"},
      {R"((RX ?|W)6\d{3}|gfx103\d)", "AMD", "RDNA 2"},
      {R"((RX ?|W)7[5-9]\d0|gfx110\d)", "AMD", "RDNA 3"},
      {R"(RX ?9\d{3}|gfx120\d)", "AMD", "RDNA 4"},
      {"AMD|Radeon|Instinct", "AMD", ""},
      {R"(Blackwell|G?B[1-3]00|RTX ?50[5-9]0)", "NVIDIA", "Blackwell"},
      {R"(G?H[128]00|H20)", "NVIDIA", "Hopper"},
      {R"(Ada|L40?S?|L20|RTX ?40[5-9]0)", "NVIDIA", "Ada"},
      {R"(A[18]00|A10G?|A16|A[34]0|A2|A[1-6][05]00|RTX ?30[5-9]0)", "NVIDIA", "Ampere"},
      {R"(T4|RTX ?20[6-8]0|GTX ?16\d0|Quadro RTX|TITAN RTX)", "NVIDIA", "Turing"},
      {"G?V100S?|TITAN V", "NVIDIA", "Volta"},
      {R"(G?P100|P40?|GTX ?10\d0(Ti)?|TITAN Xp)", "NVIDIA", "Pascal"},
      {R"(M[46]0|GTX ?9\d0|GTX ?TITAN ?X)", "NVIDIA", "Maxwell"},
      {"K[248]0[a-z]?", "NVIDIA", "Kepler"},
      {"NVIDIA|GeForce|Tesla|Quadro", "NVIDIA", ""},
  });
  static const std::deque<RE2> kCompiled = [] {
    std::deque<RE2> compiled;
    for (const Pattern& pattern : kPatterns)
      compiled.emplace_back(std::string(R"((?i)\b()") + pattern.words + R"()\b)");
    return compiled;
  }();
  for (std::size_t i = 0; i < kPatterns.size(); ++i) {
    if (RE2::PartialMatch(device, kCompiled[i])) return {kPatterns[i].vendor, kPatterns[i].architecture};
  }
  return {};
}

}  // namespace wattune
