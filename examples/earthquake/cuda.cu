// Runs kernels.cl on the first visible NVIDIA GPU.
#include <cuda_runtime.h>

#include "device_plan.hpp"

namespace earthquake {
namespace {

#define GROUP_SIZE kGroupSize
#define DRIVE kDrive
#define THRESHOLD kThreshold
#define SUM_SCALE kSumScale
#include "kernels.cl"

static_assert(sizeof(Tally) == sizeof(DeviceTotals));

void check(cudaError_t result, Status status = Status::kFailed, const std::string& context = "CUDA failed") {
  if (result != cudaSuccess) throw Error(status, context + ": " + cudaGetErrorString(result));
}

template <typename Element>
using DeviceArray = std::unique_ptr<Element, cudaError_t (*)(void*)>;

template <typename Element>
void allocate(DeviceArray<Element>& array, std::size_t bytes) {
  Element* address = nullptr;
  check(cudaMalloc(&address, bytes));
  array.reset(address);
}

class Cuda final : public Backend {
 public:
  explicit Cuda(const Options& options) : plan_(options.side) {
    check(cudaGetDeviceProperties(&device_, 0), Status::kMissingDevice, "no usable CUDA device");
    std::size_t free_bytes = 0, total_bytes = 0;
    check(cudaMemGetInfo(&free_bytes, &total_bytes));
    require_memory(plan_.bytes(), free_bytes, "device");

    const std::vector<float> initial = plan_.initial_cells(options);
    for (DeviceArray<float>* grid : {&cells_, &next_}) {
      allocate(*grid, plan_.grid.bytes());
      check(cudaMemcpy(grid->get(), initial.data(), plan_.grid.bytes(), cudaMemcpyHostToDevice));
    }
    allocate(partials_, plan_.partial_bytes());
    allocate(tallies_, DevicePlan::kTallyBytes);

    // The driver loads a kernel at its first launch. This one's results are overwritten.
    enqueue_step(0);
    enqueue_addition(1);
    check(cudaDeviceSynchronize());
  }

  [[nodiscard]] std::string description() const override { return std::string("cuda, ") + device_.name; }

  void advance(int steps, Totals* totals) override {
    for (int step = 0; step < steps; ++step) {
      enqueue_step(step);
      cells_.swap(next_);
    }
    enqueue_addition(steps);
    DeviceTotals tallies[kMaxBatch];
    check(cudaMemcpy(tallies, tallies_.get(), steps * sizeof(DeviceTotals), cudaMemcpyDeviceToHost));
    for (int step = 0; step < steps; ++step) totals[step] = tallies[step].unscaled();
  }

  void copy(int times) override {
    for (int time = 0; time < times; ++time) {
      check(cudaMemcpyAsync(next_.get(), cells_.get(), plan_.grid.bytes(), cudaMemcpyDeviceToDevice));
      cells_.swap(next_);
    }
    check(cudaDeviceSynchronize());
  }

 private:
  void enqueue_step(int step) {
    const PaddedGrid& grid = plan_.grid;
    take_step<<<plan_.groups, kGroupSize>>>(cells_.get(), next_.get(), grid.side, grid.pitch, grid.origin,
                                            plan_.strip_rows, partials_.get(), step * plan_.groups);
  }

  void enqueue_addition(int steps) {
    add_partials<<<steps, kGroupSize>>>(partials_.get(), plan_.groups, tallies_.get());
    check(cudaGetLastError());
  }

  DevicePlan plan_;
  cudaDeviceProp device_{};
  DeviceArray<float> cells_{nullptr, cudaFree}, next_{nullptr, cudaFree};
  DeviceArray<Tally> partials_{nullptr, cudaFree}, tallies_{nullptr, cudaFree};
};

}  // namespace

std::unique_ptr<Backend> make_cuda(const Options& options) { return std::make_unique<Cuda>(options); }

}  // namespace earthquake
