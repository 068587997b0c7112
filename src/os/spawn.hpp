#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace wattune {

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

// Our descriptors that become a child's standard streams.
struct Streams {
  int in = 0;
  int out = 1;
  int err = 2;
};

int null_device();

class NotStarted : public Error {
 public:
  using Error::Error;
};

// The program itself is at fault, and `shells_fault` is the status that a shell gives for that.
class CannotRun : public NotStarted {
 public:
  CannotRun(Fault shells_fault, const std::string& message)
      : NotStarted(Fault::bad_input, message), shells_fault_(shells_fault) {}
  NotStarted as_from_a_shell() const { return {shells_fault_, what()}; }

 private:
  Fault shells_fault_;
};

struct Spawned {
  pid_t pid;
  double start_s;  // on the monotonic clock, after all our own preparation
};

// Starts a program from PATH, without a shell, with `variables` added to our environment. As with `execvp`, a script
// without #! is left to /bin/sh.
Spawned spawn(const Words& words, const Variables& variables, const Streams& streams);

struct Captured {
  bool succeeded;
  std::string output;  // both streams
};

// Runs a short helper program to its end.
Captured capture(const Words& words);

}  // namespace wattune
