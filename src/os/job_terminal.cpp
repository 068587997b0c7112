#include "os/job_terminal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

namespace wattune {
namespace {

Descriptor open_without_waiting(const std::string& terminal) {
  return Descriptor(open(terminal.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

bool are_same_modes(const termios& one, const termios& other) {
  return one.c_lflag == other.c_lflag && one.c_iflag == other.c_iflag && one.c_oflag == other.c_oflag &&
         std::ranges::equal(one.c_cc, other.c_cc);
}

}  // namespace

std::optional<JobTerminal> JobTerminal::in_place_of(int real) {
  JobTerminal made(real);
  if (tcgetattr(real, &made.modes_) != 0) return std::nullopt;
  made.our_end_ = Descriptor(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  std::array<char, 64> path{};
  if (!made.our_end_ || unlockpt(made.our_end()) != 0 || ptsname_r(made.our_end(), path.data(), path.size()) != 0)
    return std::nullopt;
  made.path_ = path.data();
  made.probe_ = open_without_waiting(made.path_);
  // The real terminal turns line ends into what it needs, and that must happen only once.
  made.modes_.c_oflag &= ~OPOST;
  if (!made.probe_ || tcsetattr(made.probe_.get(), TCSANOW, &made.modes_) != 0) return std::nullopt;
  made.keys_ = open_without_waiting(fmt::format("/proc/self/fd/{}", real));
  // After `su` the terminal's file belongs to another user.
  if (!made.keys_) made.keys_ = open_without_waiting("/dev/tty");
  made.pass_on_size();
  return made;
}

Descriptor JobTerminal::open_job_end() const { return Descriptor(open(path_.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC)); }

void JobTerminal::pass_on_modes() {
  termios set{}, real{};
  if (tcgetattr(our_end(), &set) != 0 || are_same_modes(set, modes_) || tcgetattr(real_, &real) != 0) return;
  modes_ = set;
  set.c_oflag = (set.c_oflag & ~OPOST) | (real.c_oflag & OPOST);
  tcsetattr(real_, TCSANOW, &set);
}

bool JobTerminal::pass_on_size() const {
  winsize size{}, known{};
  return ioctl(real_, TIOCGWINSZ, &size) == 0 && ioctl(our_end(), TIOCGWINSZ, &known) == 0 &&
         std::memcmp(&size, &known, sizeof size) != 0 && ioctl(our_end(), TIOCSWINSZ, &size) == 0;
}

void JobTerminal::pass_on_keys(const Job& job) {
  leaves_keys_ = keys_ && wait_readable(keys_.get(), 0);
  if (!leaves_keys_) return;
  // In the background, what is typed is the shell's.
  const pid_t foreground = tcgetpgrp(keys_.get());
  if ((foreground > 0 && foreground != getpgrp()) || !is_read_by(job)) return;
  // One key at a time, because those after a pager's `q` are not meant for it.
  std::array<char, 4096> typed{};
  const bool is_line = (modes_.c_lflag & ICANON) != 0;
  ssize_t count = read(keys_.get(), typed.data(), is_line ? typed.size() : 1);
  if (count == 1 && typed[0] == '\x1b')
    count += std::max<ssize_t>(0, read(keys_.get(), typed.data() + 1, typed.size() - 1));
  if (count == 0 && is_line) typed.at(count++) = static_cast<char>(modes_.c_cc[VEOF]);
  if (count > 0) write_all(our_end(), {typed.data(), static_cast<std::size_t>(count)});
}

bool JobTerminal::is_read_by(const Job& job) const {
  // Linux lets one reader at a time wait at a terminal, and turns a second away even if it asks for nothing.
  char nothing = 0;
  if (read(probe_.get(), &nothing, 0) < 0 && errno == EAGAIN) return true;
  // An editor waits in `select`, which does not show that way, but it first makes the terminal its standard input.
  return (modes_.c_lflag & ICANON) == 0 && std::ranges::any_of(members_of(job), [&](pid_t pid) {
           std::error_code ignored;
           return std::filesystem::read_symlink(fmt::format("/proc/{}/fd/0", pid), ignored) == path_;
         });
}

}  // namespace wattune
