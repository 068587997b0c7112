#include "text/digest.hpp"

#include <zlib.h>

namespace wattune {

Digest& Digest::add(std::string_view bytes) {
  if (!bytes.empty()) value_ = crc32_z(value_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return *this;
}

}  // namespace wattune
