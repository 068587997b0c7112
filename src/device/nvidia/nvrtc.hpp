// The few NVRTC declarations that we use.
#pragma once

#include "device/nvidia/cuda.hpp"

namespace wattune::nvrtc {

constexpr int kInternalError = 11;

// The library that `compile` chose, or else the newest.
const SharedLibrary& library();

template <class... Args>
using Function = LibraryFunction<library, kInternalError, Args...>;

inline const Function<cuda::Handle*, const char*, const char*, int, const char* const*, const char* const*> create{
    "nvrtcCreateProgram"};
inline const Function<cuda::Handle, const char*> add_name{"nvrtcAddNameExpression"};
inline const Function<cuda::Handle, int, const char* const*> compile_program{"nvrtcCompileProgram"};
inline const Function<cuda::Handle, std::size_t*> log_size{"nvrtcGetProgramLogSize"};
inline const Function<cuda::Handle, char*> log{"nvrtcGetProgramLog"};
inline const Function<cuda::Handle, std::size_t*> binary_size{"nvrtcGetCUBINSize"};
inline const Function<cuda::Handle, char*> binary{"nvrtcGetCUBIN"};
inline const Function<cuda::Handle, const char*, const char**> lowered_name{"nvrtcGetLoweredName"};

struct Compiled {
  std::vector<char> machine_code;  // empty if it did not compile
  std::string symbol;
  std::string log;
};

// Compiles for a compute capability, such as 90 for sm_90, with the newest NVRTC that still supports it. One process
// compiles for one capability.
Compiled compile(const std::string& source, const std::string& entry, int capability,
                 const std::vector<std::string>& options);

}  // namespace wattune::nvrtc
