#include "control/journal.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/json.hpp"
#include "control/limits.hpp"
#include "os/container.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/privilege.hpp"

namespace wattune {
namespace {

constexpr int kJournalVersion = 2;
constexpr std::string_view kSuffix = ".journal";

JournalEntry entry_from(const Json& json) {
  const int version = json.at("version");
  if (version > kJournalVersion) throw bad_input("it was written by a newer Wattune");
  // Version 1 knew one vendor, and called its snapshot "undo".
  JournalEntry entry{json.at("uuid"),
                     json.value("vendor", "nvidia"),
                     json.at("boot"),
                     {json.at("guardian_pid"), json.at("guardian_started")},
                     json.at(version == 1 ? "undo" : "found")};
  read_field(json, "written", entry.written);
  read_field(json, "doubts", entry.doubts);
  entry.clock_delay_s = std::clamp(json.value("clock_delay_s", 0.0), 0.0, kLongestArrivalS);
  return entry;
}

std::string own_state_folder() { return user_folder("XDG_STATE_HOME", ".local/state"); }

}  // namespace

std::string state_folder() {
  if (const auto folder = environment("WATTUNE_STATE_DIR")) return *folder;
  std::string usual = geteuid() == 0 ? kSystemStateFolder : own_state_folder();
  // Through sudo, root writes nowhere that the user chose.
  if (sudo_user() || outlasts_container(usual)) return usual;
  if (outlasts_container(own_state_folder())) return own_state_folder();
  std::error_code ignored;
  const std::string here = std::filesystem::current_path(ignored);
  return outlasts_container(here) && access(here.c_str(), W_OK) == 0 ? here + "/.wattune-state" : usual;
}

std::string JournalFolder::path_of(const std::string& uuid) const {
  return fmt::format("{}/{}{}", folder_, uuid, kSuffix);
}

std::optional<JournalEntry> JournalFolder::read(const std::string& uuid) const {
  const std::string path = path_of(uuid);
  const auto text = read_small_file(path);
  if (!text && errno == ENOENT) return std::nullopt;
  try {
    if (!text) throw bad_input("{}", last_error());
    return entry_from(parse_json(*text));
  } catch (const std::exception& error) {
    throw device_error("cannot read the journal {}: {}. Check that GPU's clocks and power limit, then remove the file",
                       path, error.what());
  }
}

void JournalFolder::write(const JournalEntry& entry) {
  const std::string path = path_of(entry.uuid);
  if (entry.is_empty()) {
    unlink(path.c_str());
    return;
  }
  write_file(path, json_text({{"version", kJournalVersion},
                              {"uuid", entry.uuid},
                              {"vendor", entry.vendor},
                              {"boot", entry.boot},
                              {"guardian_pid", entry.guardian.pid},
                              {"guardian_started", entry.guardian.started},
                              {"found", entry.found},
                              {"written", entry.written},
                              {"doubts", entry.doubts},
                              {"clock_delay_s", entry.clock_delay_s}}) +
                       "\n");
}

std::vector<std::string> JournalFolder::gpus() const {
  std::vector<std::string> uuids;
  for (const std::string& name : list_folder(folder_)) {
    if (name.ends_with(kSuffix)) uuids.push_back(name.substr(0, name.size() - kSuffix.size()));
  }
  return uuids;
}

}  // namespace wattune
