#include "control/recovery.hpp"

#include <unistd.h>

#include "base/json.hpp"
#include "base/log.hpp"
#include "control/guardian_client.hpp"
#include "control/journal.hpp"
#include "device/selection.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

bool is_on_this_machine(const std::string& uuid) {
  const auto& gpus = gpu_vendor().all().gpus;
  return std::any_of(gpus.begin(), gpus.end(), [&](const Gpu& gpu) { return gpu.uuid == uuid; });
}

// Goes on past a GPU that fails, and adds the cause to `failures`.
void recover_folder(const std::string& folder, GuardianClient::Launch how, Recovery& recovery,
                    std::vector<std::string>& failures) {
  std::optional<GuardianClient> guardian;
  const JournalFolder journal(folder);
  for (const std::string& uuid : journal.gpus()) {
    try {
      const auto entry = journal.read(uuid);
      // A home folder may be shared with other machines, whose entries are theirs to undo.
      if (!entry || (entry->boot != boot_id() && !is_on_this_machine(uuid))) continue;
      if (entry->boot == boot_id() && is_running(entry->guardian)) {
        recovery.held.push_back(uuid);
        continue;
      }
      if (!guardian) guardian = GuardianClient::start(how);
      const Json reply = guardian->request({{"op", "recover"}, {"uuid", uuid}});
      for (const std::string& notice : reply.value("notices", std::vector<std::string>{})) warn("{}", notice);
      if (reply.at("held")) recovery.held.push_back(uuid);
      if (reply.at("restored")) recovery.restored.push_back(uuid);
    } catch (const Error& error) {
      failures.push_back(fmt::format("{} may still be changed: {}", uuid, error.what()));
    }
  }
}

}  // namespace

Recovery recover_gpus(bool may_prompt) {
  using Launch = GuardianClient::Launch;
  Recovery recovery;
  std::vector<std::string> failures;
  if (geteuid() != 0) {
    recover_folder(kSystemStateFolder, may_prompt ? Launch::sudo : Launch::sudo_without_prompt, recovery, failures);
  }
  recover_folder(state_folder(), Launch::direct, recovery, failures);
  if (!failures.empty()) throw device_error("{}", join(failures, "\n"));
  return recovery;
}

void recover_gpus_in_passing() {
  try {
    for (const std::string& uuid : recover_gpus(false).restored) {
      note("Restored {}, which a killed run had left changed.", uuid);
    }
  } catch (const Error& error) {
    warn("{}\n`wattune restore` tries again.", error.what());
  }
}

}  // namespace wattune
