#include "device/nvidia/cuda_context.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace wattune::cuda {

void check(int status, std::string_view doing) {
  if (status == kSuccess) return;
  const char* text = nullptr;
  if (error_string(status, &text) != kSuccess || text == nullptr) text = "no description";
  throw work_failed("CUDA failed while {}: {} (error {})", doing, text, status);
}

Context::Context(const std::string& uuid) {
  const auto uuids = visible_uuids();
  if (!uuids) throw device_error("the CUDA driver does not start{}", library() ? "" : ": " + library().error());
  const auto found = uuid.empty() ? uuids->begin() : std::ranges::find(*uuids, uuid);
  if (found == uuids->end()) throw device_error("CUDA does not show the GPU {}; see CUDA_VISIBLE_DEVICES", uuid);
  check(cuda::device(&device_, static_cast<int>(found - uuids->begin())), "finding the GPU");
  check(retain_context(&handle_, device_), "opening the GPU");
  set_context(handle_);
}

Context::~Context() {
  set_context(handle_);
  for (const Pointer pointer : allocations_) free_memory(pointer);
  set_context(nullptr);
  release_context(device_);
}

void Context::make_current() const { check(set_context(handle_), "choosing the GPU"); }

std::size_t Context::free_bytes() const {
  std::size_t free = 0, total = 0;
  check(memory_info(&free, &total), "asking for the free memory");
  return free;
}

Pointer Context::allocate(std::size_t bytes) {
  Pointer pointer = 0;
  check(allocate_memory(&pointer, bytes), "allocating memory");
  return allocations_.emplace_back(pointer);
}

}  // namespace wattune::cuda
