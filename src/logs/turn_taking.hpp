#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace wattune {

// Tells GPUs apart in a log that names none. nvidia-smi writes one row for each in quick succession, and then waits.
class TurnTaking {
 public:
  struct Sample {
    std::optional<double> t_s, power_w;
  };
  using Sink = std::function<void(std::size_t gpu, const Sample&)>;

  // With 0 `gpus`, the first rows have to tell. They are held back until then.
  TurnTaking(std::size_t gpus, Sink sink) : gpus_(gpus), sink_(std::move(sink)) {}

  // These throw bad_input where the rows seem to be of several GPUs, but cannot be split with certainty.
  void add(const Sample& sample);
  void finish();

  // The rows were taken for one GPU's by their even times, though their power repeats after this many. 0 otherwise.
  std::size_t ripple_rows() const { return ripple_rows_; }

 private:
  void decide();
  void deal(const Sample& sample);

  std::size_t gpus_;
  Sink sink_;
  std::vector<Sample> held_;
  bool decided_ = false;
  std::size_t ripple_rows_ = 0, turn_ = 0, rounds_out_of_step_ = 0;
  std::optional<double> shortest_wait_s_, last_t_s_;
};

}  // namespace wattune
