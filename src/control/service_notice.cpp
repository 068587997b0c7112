#include "control/service_notice.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "control/journal.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

std::string notice_path(const std::string& folder, const Gpu& gpu) {
  return fmt::format("{}/{}.service", folder, gpu.uuid);
}

}  // namespace

std::string limit_text(std::optional<double> max_slowdown) {
  return max_slowdown ? fmt::format("{:.6g}%", 100 * *max_slowdown) : "none";
}

// The kernel drops the lock when the service dies, so a file that is left behind misleads nobody.
ServiceNotice::ServiceNotice(const std::vector<Gpu>& gpus, std::optional<double> max_slowdown) {
  try {
    make_folder(state_folder(), 0755);
    for (const Gpu& gpu : gpus) {
      const std::string path = notice_path(state_folder(), gpu);
      Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644));
      if (!file || flock(file.get(), LOCK_EX | LOCK_NB) != 0 || ftruncate(file.get(), 0) != 0) continue;
      fchmod(file.get(), 0644);
      write_all(file.get(), limit_text(max_slowdown));
      files_.emplace_back(path, std::move(file));
    }
  } catch (const Error& error) {
    warn("users' own Wattunes will not know of this one: {}", error.what());
  }
}

ServiceNotice::~ServiceNotice() {
  for (const auto& [path, file] : files_) unlink(path.c_str());
}

std::optional<std::string> service_on(const std::vector<Gpu>& gpus) {
  if (lowercase(environment(kTuneVariable).value_or("")) == "off") return std::nullopt;
  for (const Gpu& gpu : gpus) {
    const std::string path = notice_path(environment("WATTUNE_STATE_DIR").value_or(kSystemStateFolder), gpu);
    const Descriptor file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
    if (!file || flock(file.get(), LOCK_SH | LOCK_NB) == 0) continue;
    return fmt::format(
        "This machine's Wattune service tunes the jobs on {}. It keeps to a job's own {}, which `auto -- COMMAND` and "
        "a "
        "Tuner pass on, or else to {}",
        gpu.label(), kSlowdownVariable, excerpt(read_all(file.get())));
  }
  return std::nullopt;
}

Descriptor show_variable(const char* name, const std::string& value) {
  return Descriptor(memfd_create(fmt::format("{}={}", name, value).c_str(), MFD_CLOEXEC));
}

std::optional<std::string> shown_variable_of(pid_t pid, const char* name) {
  const std::string start = fmt::format("/memfd:{}=", name);
  for (const auto& [number, target] : open_files_of(pid)) {
    if (target.starts_with(start)) return target.substr(start.size(), target.find(' ') - start.size());
  }
  return std::nullopt;
}

}  // namespace wattune
