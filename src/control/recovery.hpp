#pragma once

#include <string>
#include <vector>

namespace wattune {

struct Recovery {
  std::vector<std::string> restored;  // UUIDs
  std::vector<std::string> held;      // by a guardian that is still alive, and so left alone
};

// Undoes what the journals of dead guardians list. Starts nothing when there is none.
Recovery recover_gpus(bool may_prompt);

// The same on the way to other work: it reports on standard error and never throws.
void recover_gpus_in_passing();

}  // namespace wattune
