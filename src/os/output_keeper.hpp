#pragma once

#include <sys/types.h>

#include "os/descriptor.hpp"

namespace wattune {

// A job whose output passes through us would lose it if we were killed. This is a small process that does nothing while
// the object lives, and afterwards copies the job's pipe to its destination until the job closes it.
class OutputKeeper {
 public:
  OutputKeeper(int from, int to);

  // The destination has closed, so the job is to find its pipe closed too.
  void dismiss();

 private:
  Descriptor lifeline_;
  pid_t pid_ = 0;
};

}  // namespace wattune
