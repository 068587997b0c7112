#include "os/output_relay.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace wattune {

OutputRelay::OutputRelay(int destination, bool is_attended) : destination_(destination) {
  if (!is_attended || !open_terminal()) {
    Pipe pipe = make_pipe();
    our_end_ = std::move(pipe.read);
    job_end_ = std::move(pipe.write);
  }
  fcntl(our_end_.get(), F_SETFL, O_NONBLOCK);
  if (is_attended) keeper_.emplace(our_end_.get(), destination);
}

// It serves for output alone. The job's input and its controlling terminal stay the real ones.
bool OutputRelay::open_terminal() {
  termios modes{};
  if (tcgetattr(destination_, &modes) != 0) return false;
  our_end_ = Descriptor(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  std::array<char, 64> name{};
  if (!our_end_ || unlockpt(our_end_.get()) != 0 || ptsname_r(our_end_.get(), name.data(), name.size()) != 0)
    return false;
  job_end_ = Descriptor(open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  // The real terminal turns line ends into what it needs, and that must happen only once.
  modes.c_oflag &= ~OPOST;
  if (!job_end_ || tcsetattr(job_end_.get(), TCSANOW, &modes) != 0) return false;
  modes_ = modes;
  match_terminal();
  return true;
}

bool OutputRelay::match_terminal() {
  if (!modes_ || !our_end_) return false;
  termios set{}, real{};
  if (tcgetattr(our_end_.get(), &set) == 0 && (set.c_lflag != modes_->c_lflag || set.c_iflag != modes_->c_iflag) &&
      tcgetattr(destination_, &real) == 0) {
    modes_ = set;
    set.c_oflag = real.c_oflag;
    tcsetattr(destination_, TCSANOW, &set);
  }
  winsize size{}, known{};
  return ioctl(destination_, TIOCGWINSZ, &size) == 0 && ioctl(our_end_.get(), TIOCGWINSZ, &known) == 0 &&
         std::memcmp(&size, &known, sizeof size) != 0 && ioctl(our_end_.get(), TIOCSWINSZ, &size) == 0;
}

bool OutputRelay::pass_on(const std::function<void(std::string_view)>& see) {
  if (!our_end_) return false;
  std::array<char, 1U << 16> buffer;
  const ssize_t count = read(our_end_.get(), buffer.data(), buffer.size());
  // A terminal that its last writer has closed gives an error, where a pipe gives its end.
  if (count == 0 || (count < 0 && errno == EIO)) our_end_ = Descriptor();
  if (count <= 0) return false;
  const std::string_view bytes(buffer.data(), count);
  see(bytes);
  if (write_all(destination_, bytes) || errno != EPIPE) return true;
  // Whoever read the output has gone, and the job is to notice that as it would without us.
  our_end_ = Descriptor();
  if (keeper_) keeper_->dismiss();
  return true;
}

}  // namespace wattune
