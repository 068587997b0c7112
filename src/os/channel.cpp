#include "os/channel.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

namespace wattune {
namespace {

constexpr std::size_t kLongestMessage = 1U << 16;

template <class Call>
Descriptor socket_at(const std::string& name, Call call) {
  sockaddr_un address{AF_UNIX, {}};
  const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  Descriptor result(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  if (call(result.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) return {};
  return result;
}

}  // namespace

std::optional<Channel> Channel::connect_to(const std::string& name) {
  Descriptor socket = socket_at(name, connect);
  if (!socket) return std::nullopt;
  return Channel(std::move(socket));
}

bool Channel::send(const std::string& message) const {
  return TEMP_FAILURE_RETRY(::send(socket_.get(), message.data(), message.size(), MSG_NOSIGNAL)) >= 0;
}

std::optional<std::string> Channel::receive() const {
  std::string message(kLongestMessage, '\0');
  const ssize_t count = TEMP_FAILURE_RETRY(recv(socket_.get(), message.data(), message.size(), 0));
  if (count <= 0) return std::nullopt;
  message.resize(count);
  return message;
}

Channel::Peer Channel::peer() const {
  ucred credentials{0, static_cast<uid_t>(-1), 0};
  socklen_t size = sizeof credentials;
  getsockopt(socket_.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size);
  return {credentials.pid, credentials.uid};
}

Descriptor listen_on(const std::string& name) {
  Descriptor listener = socket_at(name, bind);
  if (listener) listen(listener.get(), 8);
  return listener;
}

std::optional<Channel> accept_from(const Descriptor& listener, double timeout_s) {
  if (!wait_readable(listener.get(), timeout_s)) return std::nullopt;
  return Channel(Descriptor(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)));
}

}  // namespace wattune
