#include "base/log.hpp"

#include <cstdio>

#include "base/text.hpp"

namespace wattune {

void write_log_line(std::string_view prefix, std::string_view text) {
  std::string line(prefix);
  for (const std::string_view part : split(text, '\n')) line += printable(part) + '\n';
  // A closed terminal must not stop the GPU from being restored, so a failed write is ignored.
  std::fputs(line.c_str(), stderr);
}

}  // namespace wattune
