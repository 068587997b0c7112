// The TCP sockets of other processes.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace wattune {

struct Endpoint {
  std::string host;  // numeric
  unsigned port = 0;

  bool operator==(const Endpoint&) const = default;
};

struct TcpSocket {
  Endpoint local, remote;
  bool listens = false;
  // The process has it open as `descriptor`, which leads to `name`.
  pid_t pid = 0;
  std::string descriptor, name;

  // A port that has been closed may be anyone's by now.
  bool is_still_open() const;
};

// Those that listen or are connected. None if the process's descriptors may not be seen.
std::vector<TcpSocket> sockets_of(pid_t pid);

// From now on, this thread's new sockets are in that process's network namespace. Throws if that is not permitted.
void enter_network_of(pid_t pid);
bool shares_network_with(pid_t pid);

}  // namespace wattune
