#pragma once

#include <sys/types.h>

#include "device/device.hpp"
#include "os/descriptor.hpp"

namespace wattune {

// Keeps a GPU lightly busy from another process for as long as it lives, where the GPU's compute library starts.
class OwnLoad {
 public:
  explicit OwnLoad(const Gpu& gpu);
  OwnLoad(const OwnLoad&) = delete;
  OwnLoad& operator=(const OwnLoad&) = delete;
  ~OwnLoad();

  bool has_failed() const { return wait_readable(output_.get(), 0); }

 private:
  Descriptor input_, output_;
  pid_t pid_ = 0;
};

}  // namespace wattune
