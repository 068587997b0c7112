#include "os/privilege.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/descriptor.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

std::optional<unsigned> id_from(const char* variable) {
  const auto text = environment(variable);
  if (!text) return std::nullopt;
  const auto id = parse_number(*text);
  if (!id || *id < 0 || *id >= 0xffffffff) throw bad_input("{} is '{}', which is no ID", variable, excerpt(*text));
  return static_cast<unsigned>(*id);
}

}  // namespace

std::optional<uid_t> sudo_user() {
  const auto user = geteuid() == 0 ? id_from("SUDO_UID") : std::nullopt;
  return user == 0U ? std::nullopt : user;
}

void become_user(uid_t user) {
  const passwd* entry = getpwuid(user);
  const gid_t group = id_from("SUDO_GID").value_or(entry != nullptr ? entry->pw_gid : user);
  if (entry != nullptr) {
    setenv("HOME", entry->pw_dir, 1);
    setenv("USER", entry->pw_name, 1);
    setenv("LOGNAME", entry->pw_name, 1);
  }
  const int groups_set = entry != nullptr ? initgroups(std::getenv("USER"), group) : setgroups(0, nullptr);
  if (groups_set != 0 || setresgid(group, group, group) != 0 || setresuid(user, user, user) != 0) {
    throw device_error("cannot give up root for user {}: {}", user, last_error());
  }
}

bool only_root_can_change(const std::string& path) {
  std::error_code error;
  for (auto part = std::filesystem::canonical(path, error); !error; part = part.parent_path()) {
    struct stat file {};
    if (stat(part.c_str(), &file) != 0 || file.st_uid != 0) return false;
    // In a sticky folder, such as /tmp, others may add files but not replace root's.
    const bool open_to_others = (file.st_mode & S_IWOTH) != 0 || ((file.st_mode & S_IWGRP) != 0 && file.st_gid != 0);
    if (open_to_others && (file.st_mode & S_ISVTX) == 0) return false;
    if (part == part.root_path()) return true;
  }
  return false;
}

bool has_admin_capability() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> data{};
  return syscall(SYS_capget, &header, data.data()) == 0 && (data[0].effective & (1U << CAP_SYS_ADMIN)) != 0;
}

}  // namespace wattune
