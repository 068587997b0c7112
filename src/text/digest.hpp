#pragma once

#include <cstdint>
#include <string_view>

namespace wattune {

// A CRC-32, which tells texts apart that differ by accident.
class Digest {
 public:
  Digest& add(std::string_view bytes);
  std::uint32_t value() const { return value_; }

 private:
  std::uint32_t value_ = 0;
};

}  // namespace wattune
