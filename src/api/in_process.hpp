// What it takes to live inside someone else's process.
#pragma once

#include <unistd.h>

#include <memory>

#include "control/hold.hpp"
#include "control/ownership.hpp"
#include "device/selection.hpp"
#include "wattune/wattune.hpp"

namespace wattune {

// A forked child has copies of our objects but none of their threads, and shares the guardian's socket. So it must
// neither use nor destroy them.
template <class T>
class ProcessBound {
 public:
  ProcessBound() = default;
  ProcessBound(const ProcessBound&) = delete;
  ProcessBound& operator=(const ProcessBound&) = delete;
  ~ProcessBound() { reset(); }

  // Null in a forked child.
  T* get() const { return owner_ == getpid() ? object_ : nullptr; }

  // Null in a forked child.
  std::unique_ptr<T> release() {
    std::unique_ptr<T> own(get());
    object_ = nullptr;
    return own;
  }

  void reset(std::unique_ptr<T> object = nullptr) {
    delete get();
    object_ = object.release();
    owner_ = getpid();
  }

 private:
  T* object_ = nullptr;
  pid_t owner_ = 0;
};

// A library has no terminal to ask for a password on, and its own process is rightly computing on the GPU.
inline HoldOptions hold_options_for(const Permission& permission) {
  return {.found = permission.found,
          .force = permission.force,
          .may_prompt = false,
          .may_ask_slurm = is_in_slurm_job(),
          .running_job = job_of_process(getpid())};
}

inline void synchronise(const Target& target) {
  if (target.sync) target.sync();
}

}  // namespace wattune
