#include "device/nvidia/matrix_load.hpp"

#include <random>

#include "base/error.hpp"
#include "device/nvidia/cublas.hpp"

namespace wattune {
namespace {

constexpr int kSmallestSide = 256;
constexpr std::size_t kRandomFloats = 1U << 20;

}  // namespace

MatrixLoad::MatrixLoad(const std::string& uuid, int largest_side) : context_(uuid), side_(largest_side) {
  if (!cublas::library())
    throw device_error("cuBLAS was not found; add its folder to LD_LIBRARY_PATH ({})", cublas::library().error());
  const auto bytes = [&] { return sizeof(float) * side_ * side_; };
  while (side_ > kSmallestSide && matrices_.size() * bytes() > context_.free_bytes() / 2) side_ /= 2;

  std::vector<float> random(kRandomFloats);
  std::minstd_rand generator;
  for (float& value : random) value = std::uniform_real_distribution<float>(-1, 1)(generator);
  const std::size_t chunk = std::min(bytes(), sizeof(float) * random.size());
  for (cuda::Pointer& matrix : matrices_) {
    matrix = context_.allocate(bytes());
    for (std::size_t at = 0; at < bytes(); at += chunk) {
      cuda::check(cuda::copy_to_device(matrix + at, random.data(), std::min(chunk, bytes() - at)), "filling a matrix");
    }
  }
  if (const int status = cublas::create(&blas_)) throw device_error("cuBLAS does not start (status {})", status);
}

MatrixLoad::~MatrixLoad() {
  try {
    context_.make_current();
    cublas::destroy(blas_);
  } catch (const Error&) {  // the GPU is gone, and the handle with it
  }
}

void MatrixLoad::start() const {
  context_.make_current();
  const float one = 1, zero = 0;
  const int status = cublas::sgemm(blas_, cublas::kNoTranspose, cublas::kNoTranspose, side_, side_, side_, &one,
                                   matrices_[0], side_, matrices_[1], side_, &zero, matrices_[2], side_);
  if (status != 0) throw work_failed("cuBLAS failed to multiply (status {})", status);
}

void MatrixLoad::wait() const {
  context_.make_current();
  cuda::check(cuda::synchronize(), "multiplying");
}

}  // namespace wattune
