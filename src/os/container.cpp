#include "os/container.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "os/files.hpp"

namespace wattune {
namespace {

// The kernel gives the machine's own PID namespace this fixed number.
constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;

struct Mount {
  std::string source_folder, place, type;
};

bool has_own_processes() {
  struct stat space {};
  return stat("/proc/self/ns/pid", &space) == 0 && space.st_ino != kFirstPidNamespace;
}

// The kernel writes a space in a path as \040.
std::string with_spaces(std::string_view path) {
  std::string text(path);
  for (std::size_t at = 0; (at = text.find("\\040", at)) != std::string::npos;) text.replace(at, 4, " ");
  return text;
}

Mount mount_of(const std::string& path) {
  std::error_code ignored;
  const std::string inside = std::filesystem::weakly_canonical(path, ignored).string() + "/";
  const std::string table = read_small_file("/proc/self/mountinfo").value_or("");
  Mount deepest;
  for (const std::string_view line : split(table, '\n')) {
    const auto fields = split(line, ' ');
    const auto separator = std::ranges::find(fields, "-");
    if (fields.size() < 5 || fields.end() - separator < 2) continue;
    const std::string place = with_spaces(fields[4]);
    const bool covers = place == "/" || inside.starts_with(place + "/");
    if (covers && place.size() >= deepest.place.size())
      deepest = {std::string(fields[3]), place, std::string(separator[1])};
  }
  return deepest;
}

}  // namespace

bool outlasts_container(const std::string& path) {
  if (!has_own_processes()) return true;
  const Mount mount = mount_of(path);
  if (mount.place == "/") {
    // WSL also has a PID namespace of its own, but its root is an ordinary disk.
    const bool is_marked = access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0;
    return !is_marked && mount.type.find("overlay") == std::string::npos;
  }
  // A whole tmpfs belongs to the container. A folder within one was mounted from the host.
  return mount.type != "tmpfs" || mount.source_folder != "/";
}

}  // namespace wattune
