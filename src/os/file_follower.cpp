#include "os/file_follower.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "os/host.hpp"

namespace wattune {
namespace {

constexpr off_t kMostNewBytes = 1 << 15;
constexpr double kLookForFileEveryS = 0.5;

double age_s(const timespec& time) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return static_cast<double>(now.tv_sec - time.tv_sec) + static_cast<double>(now.tv_nsec - time.tv_nsec) * 1e-9;
}

}  // namespace

FileFollower::FileFollower(std::string path) : path_(std::move(path)), looked_at_s_(monotonic_s()) { read(); }

FileFollower::News FileFollower::read() {
  if (!is_there_ && monotonic_s() < looked_at_s_ + kLookForFileEveryS) return {};
  const double before_s = std::exchange(looked_at_s_, monotonic_s());
  struct stat file {};
  // Reading a pipe or a terminal would take the bytes from their rightful reader.
  is_there_ = stat(path_.c_str(), &file) == 0 && S_ISREG(file.st_mode);
  if (!is_there_) return {};
  if (!file_ || file.st_ino != inode_ || file.st_size < offset_) {
    file_ = Descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    inode_ = file.st_ino;
    offset_ = 0;
  }
  offset_ = std::max(offset_, file.st_size - kMostNewBytes);
  if (offset_ == file.st_size) return {};
  // The file's own time is sharper than our looks, unless it comes from a file server whose clock is off.
  const double now_s = monotonic_s(), written_s = now_s - age_s(file.st_mtim);
  News news{std::string(file.st_size - offset_, '\0'),
            written_s > before_s - 0.01 && written_s <= now_s ? written_s : now_s};
  news.bytes.resize(std::max<ssize_t>(0, pread(file_.get(), news.bytes.data(), news.bytes.size(), offset_)));
  offset_ += static_cast<off_t>(news.bytes.size());
  return news;
}

}  // namespace wattune
