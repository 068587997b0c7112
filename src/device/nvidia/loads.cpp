#include "device/nvidia/loads.hpp"

#include <random>

#include "device/nvidia/cublas.hpp"
#include "device/nvidia/cuda_context.hpp"

namespace wattune::nvidia {
namespace {

constexpr int kSmallestSide = 256, kPulseSide = 2048, kHeatingSide = 4096;
constexpr std::size_t kRandomFloats = 1U << 20;

// Reads the GPU's timer for 10 ms. The driver compiles PTX itself, so this needs no CUDA toolkit.
constexpr const char* kSpinKernel = R"ptx(
.version 6.0
.target sm_50
.address_size 64
.visible .entry spin() {
  .reg .pred %early;
  .reg .b64 %now, %end;
  mov.u64 %end, %globaltimer;
  add.u64 %end, %end, 10000000;
again:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %early, %now, %end;
  @%early bra again;
  ret;
}
)ptx";

class CudaLoad : public Load {
 public:
  explicit CudaLoad(const std::string& uuid) : context_(uuid) {}

  void wait() override {
    context_.make_current();
    cuda::check(cuda::synchronize(), "loading the GPU");
  }

 protected:
  cuda::Context context_;
};

class SpinLoad : public CudaLoad {
 public:
  explicit SpinLoad(const std::string& uuid) : CudaLoad(uuid) {
    cuda::Handle module = nullptr;
    cuda::check(cuda::load_module(&module, kSpinKernel), "loading a kernel");
    cuda::check(cuda::module_function(&kernel_, module, "spin"), "finding a kernel");
  }

  void start() override {
    context_.make_current();
    cuda::check(cuda::launch(kernel_, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr), "launching a kernel");
  }

 private:
  cuda::Handle kernel_ = nullptr;
};

// cuBLAS multiplies square matrices of random numbers, since zeros would draw far less power.
class MatrixLoad : public CudaLoad {
 public:
  // The side shrinks until the matrices fit in half of the free memory.
  MatrixLoad(const std::string& uuid, int largest_side) : CudaLoad(uuid), side_(largest_side) {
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
        cuda::check(cuda::copy_to_device(matrix + at, random.data(), std::min(chunk, bytes() - at)),
                    "filling a matrix");
      }
    }
    if (const int status = cublas::create(&blas_)) throw device_error("cuBLAS does not start (status {})", status);
  }
  MatrixLoad(const MatrixLoad&) = delete;
  MatrixLoad& operator=(const MatrixLoad&) = delete;

  ~MatrixLoad() override {
    try {
      context_.make_current();
      cublas::destroy(blas_);
    } catch (const Error&) {  // the GPU is gone, and the handle with it
    }
  }

  void start() override {
    context_.make_current();
    const float one = 1, zero = 0;
    const int status = cublas::sgemm(blas_, cublas::kNoTranspose, cublas::kNoTranspose, side_, side_, side_, &one,
                                     matrices_[0], side_, matrices_[1], side_, &zero, matrices_[2], side_);
    if (status != 0) throw work_failed("cuBLAS failed to multiply (status {})", status);
  }

 private:
  int side_;
  std::array<cuda::Pointer, 3> matrices_{};
  cuda::Handle blas_ = nullptr;
};

}  // namespace

std::unique_ptr<Load> load_on(const std::string& uuid, Load::Kind kind) {
  if (kind == Load::Kind::light) return std::make_unique<SpinLoad>(uuid);
  return std::make_unique<MatrixLoad>(uuid, kind == Load::Kind::heat ? kHeatingSide : kPulseSide);
}

}  // namespace wattune::nvidia
