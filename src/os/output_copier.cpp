#include "os/output_copier.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "os/host.hpp"
#include "os/interrupt.hpp"

namespace wattune {
namespace {

constexpr std::size_t kLongestCopy = 1U << 16;
// Room for one read, and for all that the largest pipe holds when the job ends.
constexpr std::size_t kCopierBytes = kLongestCopy + (1U << 20);
// Neither side waits longer for the other, which may be stopped.
constexpr int kCopierPatienceS = 1;
// After a signal, our last messages wait no longer than this behind output that nobody reads.
constexpr double kDeliveryAfterSignalS = 0.3;

// The first byte of each message from the helper.
enum class CopierNews : char { output, caught_up, seen_all, delivered };
// The one byte of each message to it.
enum class CopierOrder : char { take_rest, catch_up };

bool is_named_pipe(int fd) {
  struct stat file {};
  struct statfs system {};
  return fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode) && fstatfs(fd, &system) == 0 && system.f_type != PIPEFS_MAGIC;
}

// The helper's side.
class Copying {
 public:
  Copying(int from, int to, int socket) : from_(from), to_(to), socket_(socket) {}

  void run() {
    // It has to outlive a kill of the process group, as a part of the job that has left the group does.
    setsid();
    fcntl(from_, F_SETFL, O_NONBLOCK);
    const timeval patience{kCopierPatienceS, 0};
    setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    // A named pipe may have found another reader by the time that the job next writes.
    const int watched_while_idle = is_named_pipe(to_) ? -1 : to_;
    while (from_ >= 0 || !held().empty()) {
      if (held().empty()) start_ = end_ = 0;
      if (held().empty() && std::exchange(owes_receipt_, false))
        tell(is_watched_ ? CopierNews::caught_up : CopierNews::delivered);
      std::array<pollfd, 3> watched{{{held().empty() ? from_ : -1, POLLIN, 0},
                                     held().empty() ? pollfd{watched_while_idle, 0, 0} : pollfd{to_, POLLOUT, 0},
                                     {is_watched_ ? socket_ : -1, POLLIN, 0}}};
      poll(watched.data(), watched.size(), -1);
      if (watched[1].revents != 0 && (held().empty() || !give())) return;
      if (watched[0].revents != 0) take();
      if (watched[2].revents != 0) follow_order();
    }
  }

 private:
  std::string_view held() const { return {bytes_.data() + start_, end_ - start_}; }

  bool take() {
    if (from_ < 0 || end_ == bytes_.size()) return false;
    const ssize_t count = ::read(from_, bytes_.data() + end_, std::min(kLongestCopy, bytes_.size() - end_));
    // A terminal that its last writer has closed gives an error, where a pipe gives its end.
    if (count == 0 || (count < 0 && errno == EIO)) from_ = -1;
    if (count <= 0) return false;
    if (is_watched_) tell(CopierNews::output, {bytes_.data() + end_, static_cast<std::size_t>(count)});
    end_ += count;
    return true;
  }

  // If our side has died, that is taken for an order to take the rest.
  void follow_order() {
    CopierOrder order = CopierOrder::take_rest;
    recv(socket_, &order, 1, MSG_DONTWAIT);
    is_lagging_ = false;
    while (take()) {
    }
    owes_receipt_ = true;
    if (order == CopierOrder::catch_up) return;
    tell(CopierNews::seen_all);
    is_watched_ = false;
  }

  // A pipe that has room takes PIPE_BUF bytes without waiting, and in one piece. Ending that piece with a line keeps
  // lines whole where several jobs share the pipe.
  bool give() {
    std::string_view piece = held().substr(0, PIPE_BUF);
    if (const std::size_t last = piece.rfind('\n'); piece.size() < held().size() && last != std::string_view::npos)
      piece = piece.substr(0, last + 1);
    const ssize_t count = write(to_, piece.data(), piece.size());
    if (count < 0 && errno == EAGAIN) return true;
    start_ += count < 0 ? piece.size() : count;
    // A full disk is no reason to close the stream, since it may not stay full.
    return count >= 0 || is_regular_file(to_);
  }

  // While our side does not read, it misses the copies.
  void tell(CopierNews news, std::string_view bytes = {}) {
    std::array<iovec, 2> parts{{{&news, 1}, {const_cast<char*>(bytes.data()), bytes.size()}}};
    const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    is_lagging_ = sendmsg(socket_, &message, MSG_NOSIGNAL | (is_lagging_ ? MSG_DONTWAIT : 0)) < 0;
  }

  static inline std::array<char, kCopierBytes> bytes_;
  std::size_t start_ = 0, end_ = 0;
  int from_, to_, socket_;
  bool is_watched_ = true, is_lagging_ = false, owes_receipt_ = false;
};

}  // namespace

OutputCopier::OutputCopier(int from, int to)
    : helper_("job-output", {from, to}, [=](int socket) { Copying(from, to, socket).run(); }) {}

void OutputCopier::read(const OutputSink& see) {
  if (descriptor() < 0) return;
  std::array<char, 1 + kLongestCopy> message;
  const ssize_t size = recv(descriptor(), message.data(), message.size(), MSG_DONTWAIT);
  if (size == 0) helper_.end();
  if (size <= 0) return;
  const auto news = static_cast<CopierNews>(message[0]);
  if (news == CopierNews::output) see({message.data() + 1, static_cast<std::size_t>(size) - 1});
  has_seen_all_ = has_seen_all_ || news >= CopierNews::seen_all;
  has_caught_up_ = has_caught_up_ || news == CopierNews::caught_up;
  is_delivered_ = news == CopierNews::delivered;
}

void OutputCopier::catch_up(const OutputSink& see) {
  const CopierOrder order = CopierOrder::catch_up;
  send(descriptor(), &order, 1, MSG_NOSIGNAL);
  has_caught_up_ = false;
  for (const double end_s = monotonic_s() + kCopierPatienceS;
       descriptor() >= 0 && !has_caught_up_ && monotonic_s() < end_s;) {
    if (wait_readable(descriptor(), std::max(0.0, end_s - monotonic_s()))) read(see);
  }
}

void OutputCopier::read_rest(const OutputSink& see) {
  const CopierOrder order = CopierOrder::take_rest;
  send(descriptor(), &order, 1, MSG_NOSIGNAL);
  for (double heard_s = monotonic_s();
       descriptor() >= 0 && !has_seen_all_ && monotonic_s() < heard_s + kCopierPatienceS;) {
    if (!wait_readable(descriptor(), kCopierPatienceS)) continue;
    read(see);
    heard_s = monotonic_s();
  }
}

void OutputCopier::wait_until_delivered() {
  while (descriptor() >= 0 && !is_delivered_) {
    if (!wait_readable(descriptor(), kDeliveryAfterSignalS) && interrupt_signal() != 0) return;
    read([](std::string_view) {});
  }
}

}  // namespace wattune
