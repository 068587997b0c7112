#include "control/journal.hpp"

#include <unistd.h>

#include "base/json.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr int kJournalVersion = 1;
constexpr std::string_view kSuffix = ".journal";

JournalEntry entry_from(const Json& json) {
  if (json.at("version") != kJournalVersion) throw bad_input("it was written by a newer Wattune");
  JournalEntry entry{json.at("uuid"), {}, json.at("boot"), {json.at("guardian_pid"), json.at("guardian_started")}};
  for (const auto& [name, arguments] : json.at("undo").items()) {
    entry.undo[kControlNames.parse(name)] = arguments.get<std::vector<unsigned>>();
  }
  return entry;
}

}  // namespace

std::string state_folder() {
  if (const auto folder = environment("WATTUNE_STATE_DIR")) return *folder;
  return geteuid() == 0 ? kSystemStateFolder : user_folder("XDG_STATE_HOME", ".local/state");
}

std::string journal_path(const std::string& folder, const std::string& uuid) {
  return fmt::format("{}/{}{}", folder, uuid, kSuffix);
}

std::optional<JournalEntry> read_journal(const std::string& folder, const std::string& uuid) {
  const std::string path = journal_path(folder, uuid);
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

void write_journal(const std::string& folder, const JournalEntry& entry) {
  const std::string path = journal_path(folder, entry.uuid);
  if (entry.undo.empty()) {
    unlink(path.c_str());
    return;
  }
  Json json{{"version", kJournalVersion},
            {"uuid", entry.uuid},
            {"boot", entry.boot},
            {"guardian_pid", entry.guardian.pid},
            {"guardian_started", entry.guardian.started}};
  for (const auto& [control, arguments] : entry.undo) json["undo"][kControlNames.of(control)] = arguments;
  write_file(path, json_text(json) + "\n");
}

std::vector<std::string> journalled_gpus(const std::string& folder) {
  std::vector<std::string> uuids;
  for (const std::string& name : list_folder(folder)) {
    if (name.ends_with(kSuffix)) uuids.push_back(name.substr(0, name.size() - kSuffix.size()));
  }
  return uuids;
}

}  // namespace wattune
