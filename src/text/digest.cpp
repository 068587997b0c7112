#include "text/digest.hpp"

#include <zlib.h>

namespace wattune {

Digest& Digest::add(std::string_view bytes) {
  if (!bytes.empty()) value_ = crc32_z(value_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return *this;
}

std::uint32_t digest_of(const std::vector<Parameter>& parameters) {
  Digest digest;
  for (const auto& [name, values] : parameters) {
    digest.add(name).add("=");
    for (const Value& value : values) digest.add(to_text(value) + '\0');
  }
  return digest.value();
}

}  // namespace wattune
