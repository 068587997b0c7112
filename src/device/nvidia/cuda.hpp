// The few CUDA driver declarations that we use.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "os/shared_library.hpp"

namespace wattune::nvidia {
inline constexpr unsigned kPciVendor = 0x10de;
}

namespace wattune::cuda {

constexpr int kSuccess = 0;
constexpr int kSymbolNotFound = 302;
constexpr int kCapabilityMajor = 75, kCapabilityMinor = 76;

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
inline const Function<void*, Pointer, std::size_t> copy_to_host{"cuMemcpyDtoH_v2"};
inline const Function<char*, int, int> device_name{"cuDeviceGetName"};
inline const Function<int*, int, int> device_attribute{"cuDeviceGetAttribute"};
inline const Function<Handle*, const void*> load_module{"cuModuleLoadData"};
inline const Function<Handle*, Handle, const char*> module_function{"cuModuleGetFunction"};
inline const Function<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**,
                      void**>
    launch{"cuLaunchKernel"};
inline const Function<Handle*, unsigned> create_event{"cuEventCreate"};
inline const Function<Handle, Handle> record_event{"cuEventRecord"};
inline const Function<float*, Handle, Handle> elapsed_ms{"cuEventElapsedTime"};

// The UUIDs of the GPUs that CUDA shows this process, in its order; nothing where CUDA does not start.
std::optional<std::vector<std::string>> visible_uuids();

}  // namespace wattune::cuda
