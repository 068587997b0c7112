// The few cuBLAS declarations that we use.
#pragma once

#include "device/nvidia/cuda.hpp"

namespace wattune::cublas {

constexpr int kNotInitialized = 1;
constexpr int kNoTranspose = 0;

inline const SharedLibrary& library() {
  static const SharedLibrary loaded(
      {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11", "/usr/local/cuda/lib64/libcublas.so"});
  return loaded;
}

template <class... Args>
using Function = LibraryFunction<library, kNotInitialized, Args...>;

inline const Function<cuda::Handle*> create{"cublasCreate_v2"};
inline const Function<cuda::Handle> destroy{"cublasDestroy_v2"};
inline const Function<cuda::Handle, int, int, int, int, int, const float*, cuda::Pointer, int, cuda::Pointer, int,
                      const float*, cuda::Pointer, int>
    sgemm{"cublasSgemm_v2"};

}  // namespace wattune::cublas
