#include "control/guardian/gpu_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "base/error.hpp"
#include "os/channel.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace wattune {

std::optional<GpuLock> GpuLock::take(const std::string& folder, const std::string& uuid) {
  make_folder(folder, 0755);
  const std::string path = fmt::format("{}/{}.lock", folder, uuid);
  GpuLock lock;
  lock.file_ = Descriptor(open(path.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644));
  if (!lock.file_) throw work_failed("cannot open the lock {}: {}", path, last_error());
  if (flock(lock.file_.get(), LOCK_EX | LOCK_NB) != 0) return std::nullopt;
  // By default, users without root have folders of their own. A socket's name is one for the whole machine.
  if (!environment("WATTUNE_STATE_DIR")) {
    lock.machine_wide_name_ = listen_on("wattune-hold-" + uuid);
    if (!lock.machine_wide_name_) return std::nullopt;
  }
  return lock;
}

}  // namespace wattune
