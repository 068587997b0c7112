#include "control/guardian_places.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "control/protocol.hpp"
#include "os/host.hpp"
#include "os/privilege.hpp"

namespace wattune {
namespace {

namespace fs = std::filesystem;

// The folder of the program or library that holds this code, and whether it is a library.
std::pair<fs::path, bool> own_folder() {
  Dl_info self{};
  link_map* loaded = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &self, reinterpret_cast<void**>(&loaded), RTLD_DL_LINKMAP);
  const bool is_library = loaded != nullptr && loaded->l_name[0] != '\0';
  return {(is_library ? fs::weakly_canonical(loaded->l_name) : fs::path(own_program())).parent_path(), is_library};
}

std::string guardian_in(const fs::path& folder) { return (folder / kGuardianName).lexically_normal(); }

std::vector<std::string> root_owned_guardians() {
  std::vector<std::string> places{kUsualGuardian, guardian_in("/usr/bin")};
  // From a Python environment's site-packages, this leads to the environment's bin/.
  places.push_back(guardian_in(own_folder().first / "../../../../bin"));
  places.push_back(own_guardian());
  const std::string search_path = environment("PATH").value_or("");
  for (const std::string_view folder : split(search_path, ':')) {
    if (folder.starts_with('/')) places.push_back(guardian_in(folder));
  }
  std::vector<std::string> found;
  for (const std::string& path : places) {
    const auto is_same = [&](const std::string& other) { return fs::equivalent(path, other); };
    if (only_root_can_change(path) && std::ranges::none_of(found, is_same)) found.push_back(path);
  }
  return found;
}

// sudoers takes these characters in a name or a path only after a backslash.
std::string sudoers_word(std::string_view text) {
  std::string word;
  for (const char c : text) {
    if (std::string_view(" ,:=\\()!#").find(c) != std::string_view::npos) word += '\\';
    word += c;
  }
  return word;
}

}  // namespace

std::string own_guardian() {
  // This code is in a program beside the guardian, in the Python package, or in a library below the same prefix.
  const auto [folder, is_library] = own_folder();
  for (const char* place : {"", "../bin", "../../bin"}) {
    std::string path = guardian_in(folder / place);
    if (access(path.c_str(), X_OK) == 0) return path;
    if (!is_library) break;
  }
  throw device_error("wattune-guardian is missing; it must stay where it was installed, near {}", folder.string());
}

std::vector<std::string> guardians_for_sudo() {
  std::vector<std::string> programs = root_owned_guardians();
  // A user who may run anything through sudo needs no rule.
  if (std::ranges::count(programs, own_guardian()) == 0) programs.push_back(own_guardian());
  return programs;
}

std::string sudoers_rule(const std::string& who, const std::string& guardian) {
  return fmt::format(R"({} ALL=(root) NOPASSWD: {} "")", sudoers_word(who), sudoers_word(guardian));
}

std::string sudo_remedy() {
  const std::vector<std::string> installed = root_owned_guardians();
  const passwd* entry = getpwuid(geteuid());
  const std::string user = entry != nullptr ? entry->pw_name : "USER";
  return fmt::format("  wattune allow {}   # installs a root-owned guardian, with a sudoers rule such as:\n  {}",
                     shell_quote(user), sudoers_rule(user, installed.empty() ? kUsualGuardian : installed.front()));
}

}  // namespace wattune
