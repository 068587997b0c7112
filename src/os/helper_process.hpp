#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "os/descriptor.hpp"

namespace wattune {

// A small fork of this process, which goes on serving the job while we are busy, stopped or dead. It blocks every
// signal, and goes by another name so that `pkill wattune` passes it by.
class HelperProcess {
 public:
  // `work` has a socket to us, and of our other descriptors only those that are `kept`. Another thread may have held a
  // lock at the fork, so it must not allocate or throw. The first word of `title` becomes the process's name.
  HelperProcess(const std::string& title, const std::vector<int>& kept, const std::function<void(int socket)>& work);

  pid_t pid() const { return pid_; }
  // It keeps the bounds of messages, and is -1 after `end`.
  int socket() const { return socket_.get(); }

  // Without this call it is left to end by itself.
  void end();

 private:
  Descriptor socket_;
  pid_t pid_ = 0;
};

}  // namespace wattune
