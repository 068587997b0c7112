#include "base/best.hpp"

namespace wattune {

std::string JobKey::text() const {
  return name.empty() ? fmt::format("in {} run {}", shell_quote(folder), shell_line(command)) : "name " + name;
}

std::string JobKey::workload() const { return name.empty() ? shell_line(command) : name; }

}  // namespace wattune
