#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/nvidia/cuda.hpp"

namespace wattune::cuda {

// Throws work_failed, with the driver's words, unless the status is success.
void check(int status, std::string_view doing);

// One GPU's context, with the memory allocated in it. Dropping it frees all of that.
class Context {
 public:
  // Without a UUID it takes the first GPU that CUDA shows.
  explicit Context(const std::string& uuid);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  void make_current() const;
  int device() const { return device_; }
  std::size_t free_bytes() const;
  Pointer allocate(std::size_t bytes);

 private:
  int device_ = 0;
  Handle handle_ = nullptr;
  std::vector<Pointer> allocations_;
};

}  // namespace wattune::cuda
