#include "os/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <system_error>

#include "base/error.hpp"

namespace wattune {

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw work_failed("cannot make a pipe: {}", last_error());
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool is_regular_file(int fd) {
  struct stat file {};
  return fstat(fd, &file) == 0 && S_ISREG(file.st_mode);
}

bool is_same_file(int one, int other) {
  struct stat first {
  }, second{};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    // Another program that shares the stream may have made it non-blocking.
    if (pollfd request{fd, POLLOUT, 0}; written < 0 && errno == EAGAIN) {
      poll(&request, 1, -1);
      continue;
    }
    if (written < 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

std::string read_all(int fd) {
  std::string bytes;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()))) > 0;) {
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

bool wait_readable(int fd, double seconds) {
  pollfd request{fd, POLLIN, 0};
  return poll(&request, 1, static_cast<int>(std::ceil(seconds * 1e3))) > 0;
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace wattune
