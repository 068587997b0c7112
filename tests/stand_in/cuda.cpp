// A stand-in for libcuda.so.1, which numbers the faster GPU first, and for cuBLAS.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "machine.hpp"

namespace {

thread_local stand_in::Board* current = nullptr;
int spin_kernel;

}  // namespace

extern "C" {

int cuInit(unsigned /*flags*/) { return stand_in::board(0)["no_cuda"] != 0 ? 100 : 0; }
// NVRTC asks any driver that it finds for this.
int cuGetExportTable(const void** /*table*/, const void* /*id*/) { return 801; }
int cuDeviceGetCount(int* count) { return *count = std::getenv("CUDA_VISIBLE_DEVICES") != nullptr ? 1 : 2, 0; }
int cuDeviceGet(int* device, int ordinal) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const int rank = visible != nullptr
                       ? static_cast<int>(visible[0] == '1' || std::string_view(visible).starts_with("GPU-1b"))
                       : ordinal;
  return *device = stand_in::board(1)["faster_model"] != 0 ? 1 - rank : rank, 0;
}
int cuDeviceGetUuid(char* bytes, int device) { return std::memset(bytes, device == 0 ? 0x0a : 0x1b, 16), 0; }

int cuDevicePrimaryCtxRetain(stand_in::Board** context, int device) {
  return (*(*context = &stand_in::board(device)))["open_handles"] += 1, 0;
}
int cuDevicePrimaryCtxRelease_v2(int device) { return stand_in::board(device)["open_handles"] -= 1, 0; }
int cuCtxSetCurrent(stand_in::Board* context) { return current = context, 0; }
int cuCtxSynchronize() { return 0; }
int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) { return *free = *total = 64U << 20, 0; }
int cuMemAlloc_v2(void** memory, std::size_t bytes) {
  if (bytes > 16U << 20) return 2;
  return (*current)["open_handles"] += 1, *memory = std::malloc(bytes), 0;
}
int cuMemFree_v2(void* memory) { return (*current)["open_handles"] -= 1, std::free(memory), 0; }
int cuMemcpyHtoD_v2(void* to, const void* from, std::size_t bytes) { return std::memcpy(to, from, bytes), 0; }
int cuMemcpyDtoH_v2(void* to, const void* from, std::size_t bytes) { return std::memcpy(to, from, bytes), 0; }
int cuDeviceGetName(char* out, int size, int /*device*/) { return std::snprintf(out, size, "Stand-in GPU"), 0; }
int cuDeviceGetAttribute(int* value, int which, int /*device*/) {
  return *value = which == 75 ? static_cast<int>(stand_in::board(0)["cuda_major"]) : 0, 0;
}
int cuModuleLoadData(void** /*module*/, const char* image) {
  return std::memcmp(image, "\177ELF", 4) == 0 || std::strstr(image, ".entry spin") != nullptr ? 0 : 200;
}
int cuModuleGetFunction(void** function, void* /*module*/, const char* name) {
  return *function = name == std::string_view("spin") ? &spin_kernel : nullptr, 0;
}
int cuEventCreate(double** event, unsigned /*flags*/) {
  static std::array<double, 8> events;
  static std::size_t used = 0;
  return *event = &events.at(used++), 0;
}
int cuEventRecord(double* event, void* /*stream*/) {
  return *event = (*current)["stuck_events"] != 0 ? 1 : stand_in::now_s(), 0;
}
int cuEventElapsedTime(float* ms, const double* start, const double* end) { return *ms = 1e3 * (*end - *start), 0; }
// It computes nothing: it marks its second argument, and takes longer for narrow blocks and at low clocks.
int cuLaunchKernel(void* function, unsigned, unsigned, unsigned, unsigned block_x, unsigned, unsigned, unsigned, void*,
                   float*** arguments) {
  if (function == &spin_kernel) return current->draw({{0.01, 80}}), 0;
  const double speed = static_cast<double>(current->core_mhz()) / stand_in::kTopMhz;
  (*arguments[1])[0] = 1;
  return current->draw({{(0.01 + 0.32 / block_x) / speed, 60 + 200 * speed * speed * speed}}), 0;
}

int cublasCreate_v2(stand_in::Board** handle) { return (*(*handle = current))["open_handles"] += 1, 0; }
int cublasDestroy_v2(stand_in::Board* handle) { return (*handle)["open_handles"] -= 1, 0; }
int cublasSgemm_v2(stand_in::Board* handle, int, int, int, int, int, const float*, const float* left) {
  return handle->draw({{0.005, left[0] != left[1] ? 300.0 : 100.0}}), 0;
}

}  // extern "C"
