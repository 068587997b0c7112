#include "device/amd/suspension.hpp"

#include <fcntl.h>

#include "device/amd/sysfs.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"

namespace wattune::amd {

bool is_suspended(const Die& die) {
  const std::string status = text_in(die.folder + "/power/runtime_status");
  return status == "suspended" || status == "suspending" || status == "resuming";
}

// The driver resumes the card before it lets anyone open its render node.
void wake(const Die& die) {
  if (!is_suspended(die)) return;
  for (const std::string& name : list_folder(die.folder + "/drm")) {
    if (!name.starts_with("renderD")) continue;
    const Descriptor node(open(("/dev/dri/" + name).c_str(), O_RDONLY | O_CLOEXEC));
    if (node) return;
  }
}

}  // namespace wattune::amd
