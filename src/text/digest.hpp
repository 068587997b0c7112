#pragma once

#include <cstdint>
#include <string_view>

#include "space/parameter.hpp"

namespace wattune {

// A CRC-32, which tells texts apart that differ by accident.
class Digest {
 public:
  Digest& add(std::string_view bytes);
  std::uint32_t value() const { return value_; }

 private:
  std::uint32_t value_ = 0;
};

std::uint32_t digest_of(const std::vector<Parameter>& parameters);

}  // namespace wattune
