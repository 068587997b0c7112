// Preloaded, it makes the disk full for as long as the file `disk_full` is in STAND_IN_DIR.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace {

bool is_full(int file) {
  struct stat info {};
  if (fstat(file, &info) != 0 || !S_ISREG(info.st_mode)) return false;
  std::array<char, 4096> flag{};
  std::snprintf(flag.data(), flag.size(), "%s/disk_full", std::getenv("STAND_IN_DIR"));
  return access(flag.data(), F_OK) == 0;
}

// As on a real disk, the first write that does not fit is cut short, and the later ones fail.
ssize_t write_what_fits(long call, int file, const void* bytes, size_t size, off64_t offset) {
  static bool has_room = true;
  if (!is_full(file)) return syscall(call, file, bytes, size, offset);
  if (has_room && size > 1) return has_room = false, syscall(call, file, bytes, size / 2, offset);
  return errno = ENOSPC, -1;
}

}  // namespace

extern "C" {

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t write(int file, const void* bytes, size_t size) { return write_what_fits(SYS_write, file, bytes, size, 0); }
ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t offset) {
  return write_what_fits(SYS_pwrite64, file, bytes, size, offset);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // extern "C"
