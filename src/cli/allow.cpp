#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "control/guardian_install.hpp"
#include "control/guardian_places.hpp"

namespace wattune {

int allow_command(Arguments& arguments) {
  const std::string rule = install_guardian_for(arguments.parse_with_operands("user or %group", 1, 1).front());
  arguments.json()
      ? print_json({{"guardian", kUsualGuardian}, {"rule", rule}})
      : print(fmt::format("Installed {}, and added this to /etc/sudoers.d/wattune:\n  {}\n", kUsualGuardian, rule));
  return 0;
}

}  // namespace wattune
