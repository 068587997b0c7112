// A Burridge-Knopoff earthquake automaton, as defined by Margotta (2019), and what its back ends have in common.
#pragma once

#include <cstdint>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>

namespace earthquake {

constexpr float kDrive = 1e-4F;
constexpr float kThreshold = 4;
constexpr int kMaxSide = 65535;  // a count still fits 32 bits
constexpr int kMaxBatch = 256;   // steps between two reports to the host

struct Options {
  int side = 0;
  float initial_max = 0.4F;
  std::uint32_t seed = 19;
  int threads = 1;
  std::string instructions = "best";
  std::string opencl_device = "any";
};

struct Totals {
  std::uint64_t count = 0;
  double sum = 0;
};

enum class Status { kFailed = 1, kBadUsage = 2, kMissingDevice = 3 };

struct Error : std::runtime_error {
  Error(Status exit_status, const std::string& message) : std::runtime_error(message), status(exit_status) {}
  Status status;
};

// Yields the initial cells in row order.
class InitialCells {
 public:
  explicit InitialCells(const Options& options) : random_(options.seed), max_(options.initial_max) {}
  float next() { return static_cast<float>(static_cast<std::int32_t>(random_() >> 8)) * 0x1p-24F * max_; }

 private:
  std::mt19937 random_;
  float max_;
};

class Backend {
 public:
  virtual ~Backend() = default;
  [[nodiscard]] virtual std::string description() const = 0;
  // Takes at most kMaxBatch steps and sets one entry of `totals` for each.
  virtual void advance(int steps, Totals* totals) = 0;
  // Only copies the grid: the yardstick for memory bandwidth.
  virtual void copy(int times) = 0;
};

std::unique_ptr<Backend> make_serial(const Options& options);
std::unique_ptr<Backend> make_cpu(const Options& options);
std::unique_ptr<Backend> make_opencl(const Options& options);
std::unique_ptr<Backend> make_cuda(const Options& options);

}  // namespace earthquake
