#pragma once

#include "device/nvidia/cuda_context.hpp"

namespace wattune {

// A steady load: cuBLAS multiplies square matrices of random numbers, since zeros would draw far less power.
class MatrixLoad {
 public:
  // The side shrinks until the matrices fit in half of the free memory.
  MatrixLoad(const std::string& uuid, int largest_side);
  MatrixLoad(const MatrixLoad&) = delete;
  MatrixLoad& operator=(const MatrixLoad&) = delete;
  ~MatrixLoad();

  // One multiplication.
  void start() const;
  void wait() const;

 private:
  cuda::Context context_;
  int side_;
  std::array<cuda::Pointer, 3> matrices_{};
  cuda::Handle blas_ = nullptr;
};

}  // namespace wattune
