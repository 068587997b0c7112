#include "control/guardian_install.hpp"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "control/guardian_places.hpp"
#include "os/descriptor.hpp"
#include "os/privilege.hpp"
#include "os/spawn.hpp"

namespace wattune {
namespace {

// The guardian comes on standard input, since root often cannot read a home folder on a network disk. Nothing is
// replaced before the new rules have passed visudo, and sudo ignores a file with a dot in its name.
constexpr const char* kInstallScript = R"(
  set -eu
  PATH=/usr/sbin:/usr/bin:/sbin:/bin
  umask 022
  guardian=$1 rule=$2 rules=/etc/sudoers.d/wattune
  trap 'rm -f "$guardian.new" "$rules.new"' EXIT
  { grep -svxF -e "$rule" "$rules" || true; printf '%s\n' "$rule"; } >"$rules.new"
  chmod 440 "$rules.new"
  visudo -cf "$rules.new" >/dev/null
  cat >"$guardian.new"
  chmod 755 "$guardian.new"
  mv -f "$guardian.new" "$guardian"
  mv -f "$rules.new" "$rules"
  visudo -c | grep -qF "$rules" || { echo "/etc/sudoers does not include /etc/sudoers.d" >&2; exit 1; }
)";

}  // namespace

std::string install_guardian_for(const std::string& who) {
  const bool is_group = who.starts_with('%');
  if (is_group ? getgrnam(who.c_str() + 1) == nullptr : getpwnam(who.c_str()) == nullptr)
    throw bad_input("there is no {} '{}'; name a user, or a group as %NAME", is_group ? "group" : "user", who);
  const std::string folder = std::filesystem::path(kUsualGuardian).parent_path();
  if (!only_root_can_change(folder))
    throw device_error("others than root can change {}, so they could replace the guardian and become root", folder);

  const Descriptor guardian(open(own_guardian().c_str(), O_RDONLY | O_CLOEXEC));
  if (!guardian) throw device_error("cannot read {}: {}", own_guardian(), last_error());
  std::string rule = sudoers_rule(who, kUsualGuardian);
  Words words{"/bin/sh", "-c", kInstallScript, "wattune", kUsualGuardian, rule};
  if (geteuid() != 0) words.insert(words.begin(), "sudo");
  int status = -1;
  waitpid(spawn(words, {}, {guardian.get(), STDERR_FILENO}).pid, &status, 0);
  if (status != 0) throw device_error("the guardian was not installed; this needs root or sudo, and visudo");
  return rule;
}

}  // namespace wattune
