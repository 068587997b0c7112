// A stand-in for libcuda.so.1, which numbers the faster GPU first.
#include <cstdlib>
#include <cstring>

#include "machine.hpp"

extern "C" {

int cuInit(unsigned /*flags*/) { return stand_in::board(0)["no_cuda"] != 0 ? 100 : 0; }
int cuDeviceGetCount(int* count) { return *count = std::getenv("CUDA_VISIBLE_DEVICES") != nullptr ? 1 : 2, 0; }
int cuDeviceGet(int* device, int ordinal) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const int rank = visible != nullptr ? static_cast<int>(visible[0] == '1') : ordinal;
  return *device = stand_in::board(1)["faster_model"] != 0 ? 1 - rank : rank, 0;
}
int cuDeviceGetUuid(char* bytes, int device) { return std::memset(bytes, device == 0 ? 0x0a : 0x1b, 16), 0; }

}  // extern "C"
