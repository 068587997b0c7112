// The few NVRTC declarations that we use.
#pragma once

#include "device/nvidia/cuda.hpp"

namespace wattune::nvrtc {

constexpr int kInternalError = 11;

inline const SharedLibrary& library() {
  static const SharedLibrary loaded(
      {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "/usr/local/cuda/lib64/libnvrtc.so"});
  return loaded;
}

template <class... Args>
using Function = LibraryFunction<library, kInternalError, Args...>;

inline const Function<cuda::Handle*, const char*, const char*, int, const char* const*, const char* const*> create{
    "nvrtcCreateProgram"};
inline const Function<cuda::Handle, const char*> add_name{"nvrtcAddNameExpression"};
inline const Function<cuda::Handle, int, const char* const*> compile{"nvrtcCompileProgram"};
inline const Function<cuda::Handle, std::size_t*> log_size{"nvrtcGetProgramLogSize"};
inline const Function<cuda::Handle, char*> log{"nvrtcGetProgramLog"};
inline const Function<cuda::Handle, std::size_t*> binary_size{"nvrtcGetCUBINSize"};
inline const Function<cuda::Handle, char*> binary{"nvrtcGetCUBIN"};
inline const Function<cuda::Handle, const char*, const char**> lowered_name{"nvrtcGetLoweredName"};

}  // namespace wattune::nvrtc
