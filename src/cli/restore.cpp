#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "control/recovery.hpp"
#include "os/descriptor.hpp"
#include "os/interrupt.hpp"

namespace wattune {

int restore_command(Arguments& arguments) {
  bool keeps_watching = false;
  arguments.flag("--watch", keeps_watching,
                 "Go on until a signal comes, and put back whatever a killed Wattune leaves");
  arguments.parse();
  if (keeps_watching) catch_interrupts();
  // A pod's guardian dies with its container, so another container has to stand by.
  while (keeps_watching && interrupt_signal() == 0) {
    recover_gpus_in_passing();
    wait_readable(signal_descriptor(), 1);
  }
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
