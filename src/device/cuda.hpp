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

using Uuid = std::array<unsigned char, 16>;

const SharedLibrary& library();

template <class... Args>
using Function = LibraryFunction<library, kSymbolNotFound, Args...>;

inline const Function<unsigned> init{"cuInit"};
inline const Function<int*> device_count{"cuDeviceGetCount"};
inline const Function<int*, int> device{"cuDeviceGet"};
inline const Function<Uuid*, int> device_uuid{"cuDeviceGetUuid"};

// The UUIDs of the GPUs that CUDA shows this process, in its order; nothing where CUDA does not start.
std::optional<std::vector<std::string>> visible_uuids();

}  // namespace wattune::cuda
