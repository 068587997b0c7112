#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "os/job.hpp"

namespace wattune {

// The ways in which the driver lets a knob be changed.
enum class Control { core_lock, mem_lock, application_clocks, power_limit };
inline constexpr Names<Control, 4> kControlNames{"a control",
                                                 {"core_lock", "mem_lock", "application_clocks", "power_limit"}};

// The driver call's arguments for each control. None stands for the control's reset.
using Writes = std::map<Control, std::vector<unsigned>>;

// What puts one GPU back. It is written before each change.
struct JournalEntry {
  std::string uuid;
  Writes undo;
  std::string boot;  // a reboot undoes everything by itself
  ProcessId guardian;
};

// Root's folder for locks and journals. It is emptied at boot.
inline constexpr const char* kSystemStateFolder = "/run/wattune";

// This process's folder for them: WATTUNE_STATE_DIR, root's, or the user's own.
std::string state_folder();

std::string journal_path(const std::string& folder, const std::string& uuid);
std::optional<JournalEntry> read_journal(const std::string& folder, const std::string& uuid);
// An entry with nothing to undo is removed.
void write_journal(const std::string& folder, const JournalEntry& entry);

// The UUIDs that have an entry.
std::vector<std::string> journalled_gpus(const std::string& folder);

}  // namespace wattune
