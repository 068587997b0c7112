#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "device/controls.hpp"
#include "os/job.hpp"

namespace wattune {

// What puts one GPU back. It is written before each change.
struct JournalEntry {
  std::string uuid;
  std::string vendor;
  std::string boot;  // a reboot undoes everything by itself
  ProcessId guardian;
  Snapshot found;  // of the controls that were changed
  // What a readable control may hold through our doing. Anything else there is someone else's, and stays.
  std::map<std::string, std::vector<ControlValue>> written;
  // By control: what to tell the user if the guardian dies while it cannot know what to put back.
  std::map<std::string, std::string> doubts;
  double clock_delay_s = 0;  // how long what is put back may take to show, if that is known

  bool is_empty() const { return found.empty() && doubts.empty(); }
};

class Journal {
 public:
  virtual ~Journal() = default;

  virtual std::optional<JournalEntry> read(const std::string& uuid) const = 0;
  // An empty entry is removed.
  virtual void write(const JournalEntry& entry) = 0;
};

// One file for each GPU.
class JournalFolder : public Journal {
 public:
  explicit JournalFolder(std::string folder) : folder_(std::move(folder)) {}

  std::optional<JournalEntry> read(const std::string& uuid) const override;
  void write(const JournalEntry& entry) override;

  // The UUIDs that have an entry.
  std::vector<std::string> gpus() const;

 private:
  std::string path_of(const std::string& uuid) const;

  std::string folder_;
};

// Root's folder for locks and journals. It is emptied at boot.
inline constexpr const char* kSystemStateFolder = "/run/wattune";

// This process's folder for them: WATTUNE_STATE_DIR, root's, or the user's own. In a container where that would vanish
// with the container, it is one on a mounted volume, if the home or the working folder is on one.
std::string state_folder();

}  // namespace wattune
