#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "os/spawn.hpp"

namespace wattune {

struct Selection {
  std::vector<Gpu> gpus;
  Variables variables;  // what gives the workload exactly these GPUs; empty unless the user named them
  std::string why_none;

  bool was_named() const { return !variables.empty(); }

  // False if it was there already.
  bool add_once(const Gpu& gpu) {
    if (std::ranges::count(gpus, gpu.uuid, &Gpu::uuid) > 0) return false;
    gpus.push_back(gpu);
    return true;
  }

  // Throws the reason when there is no GPU.
  const Selection& required() const {
    if (gpus.empty()) throw device_error("no GPU: {}", why_none);
    return *this;
  }
};

// A library of the vendor's that only some commands need.
struct OptionalPart {
  std::string name, needed_for;
  std::string problem;  // empty if it was found
};

// Finds one vendor's GPUs, and knows how its runtime numbers them. Each vendor has a folder of its own.
class Vendor {
 public:
  virtual ~Vendor() = default;

  // Every GPU that this process can reach, looked up once.
  virtual const Selection& all() const = 0;

  // Those that a job started from this process would see.
  virtual Selection visible() const = 0;

  // Whether the environment chooses among its GPUs with a variable of its own.
  virtual bool is_asked_for() const = 0;

  // Whether the name is that of one of its GPUs, in any form that the vendor's tools take.
  virtual bool knows(const std::string& name) const = 0;
  // Those with these names, which it knows.
  virtual Selection named(const std::vector<std::string>& names) const = 0;

  virtual std::vector<OptionalPart> optional_parts() const = 0;

  // From now on, keeps every call to the driver with its answer and its time.
  virtual void start_recording() const = 0;
  // Those calls, as one line of JSON each. They hold no user or host name.
  virtual std::string recording() const = 0;
};

}  // namespace wattune
