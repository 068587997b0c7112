#include "base/best.hpp"

#include "base/secrets.hpp"

namespace wattune {

std::string JobKey::text() const {
  return name.empty() ? fmt::format("in {} run {}", shell_quote(folder), shell_line(command)) : "name " + name;
}

std::string JobKey::workload() const { return name.empty() ? shell_line(command) : without_secrets(name); }

}  // namespace wattune
