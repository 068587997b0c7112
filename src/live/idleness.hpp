#pragma once

#include "live/witness/response.hpp"

namespace wattune {

// What has been learned of the power that some GPUs draw while they are idle.
class Idleness {
 public:
  explicit Idleness(ResponsePrior prior) : power_(std::move(prior)) {}

  // False if the power has changed by itself, as when a model is loaded.
  bool see(const Window& window);
  void age() { power_.age(); }

  Gaussian power_fall_s(std::span<const Stay> stays) const { return power_.total(stays); }
  // Of one GPU. It is 0 until it has been read.
  double default_w() const { return power_.rate().value_or(default_w_); }
  // The power has not been read at the default for long enough.
  bool wants_a_look() const;

 private:
  Response power_;
  double default_w_ = 0, age_s_ = 0, looked_s_ = 0;
};

}  // namespace wattune
