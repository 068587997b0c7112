#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "control/recovery.hpp"

namespace wattune {

int restore_command(Arguments& arguments) {
  arguments.parse();
  const Recovery recovery = recover_gpus(true);
  std::string text;
  for (const std::string& uuid : recovery.restored) text += fmt::format("Restored {}.\n", uuid);
  for (const std::string& uuid : recovery.held)
    text += fmt::format("{} is held by a running Wattune, which will restore it.\n", uuid);
  if (text.empty()) text = "Nothing to restore.\n";
  arguments.json() ? print_json({{"restored", recovery.restored}, {"held", recovery.held}}) : print(text);
  return 0;
}

}  // namespace wattune
