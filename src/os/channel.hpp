#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "os/descriptor.hpp"

namespace wattune {

// Whole messages between two processes of this machine, over an abstract socket, which leaves no file behind.
class Channel {
 public:
  struct Peer {
    pid_t pid;
    uid_t user;
  };

  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
  static std::optional<Channel> connect_to(const std::string& name);

  bool send(const std::string& message) const;
  // Nothing once the other side is gone.
  std::optional<std::string> receive() const;
  Peer peer() const;
  int descriptor() const { return socket_.get(); }

 private:
  Descriptor socket_;
};

// A socket that owns the name until it is closed; invalid if another process owns it.
Descriptor listen_on(const std::string& name);
std::optional<Channel> accept_from(const Descriptor& listener, double timeout_s);

}  // namespace wattune
