// The few CUDA driver declarations that we use.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "system/shared_library.hpp"

namespace wattune::cuda {

constexpr int kSuccess = 0;
constexpr int kSymbolNotFound = 302;

using Handle = void*;
using Pointer = unsigned long long;
using Uuid = std::array<unsigned char, 16>;

const SharedLibrary& library();

template <class... Args>
using Function = LibraryFunction<library, kSymbolNotFound, Args...>;

inline const Function<unsigned> init{"cuInit"};
inline const Function<int*> device_count{"cuDeviceGetCount"};
inline const Function<int*, int> device{"cuDeviceGet"};
inline const Function<Uuid*, int> device_uuid{"cuDeviceGetUuid"};
inline const Function<int, const char**> error_string{"cuGetErrorString"};
inline const Function<Handle*, int> retain_context{"cuDevicePrimaryCtxRetain"};
inline const Function<int> release_context{"cuDevicePrimaryCtxRelease_v2"};
inline const Function<Handle> set_context{"cuCtxSetCurrent"};
inline const Function<> synchronize{"cuCtxSynchronize"};
inline const Function<std::size_t*, std::size_t*> memory_info{"cuMemGetInfo_v2"};
inline const Function<Pointer*, std::size_t> allocate_memory{"cuMemAlloc_v2"};
inline const Function<Pointer> free_memory{"cuMemFree_v2"};
inline const Function<Pointer, const void*, std::size_t> copy_to_device{"cuMemcpyHtoD_v2"};

// The UUIDs of the GPUs that CUDA shows this process, in its order; nothing where CUDA does not start.
std::optional<std::vector<std::string>> visible_uuids();

}  // namespace wattune::cuda
