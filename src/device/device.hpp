#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/measurement.hpp"
#include "device/controls.hpp"
#include "device/knobs.hpp"
#include "device/sensors.hpp"

namespace wattune {

// Work of our own on a GPU. Dropping it frees the GPU's memory.
class Load {
 public:
  enum class Kind {
    light,   // keeps the GPU busy on little power, so that no power cap lowers its clock
    pulses,  // draws much power, in pieces of about a millisecond
    heat     // draws as much power as it can
  };

  virtual ~Load() = default;

  // Queues one short piece of work, and waits for the pieces that were queued.
  virtual void start() = 0;
  virtual void wait() = 0;
};

// Follows how much of each of the GPU's units is in use.
class UnitActivity {
 public:
  virtual ~UnitActivity() = default;

  // Mean fractions since this object was made, without those that the driver fails to give.
  virtual Counters so_far() const = 0;
};

// Something particular to a GPU that its user should know.
struct DeviceNote {
  std::string topic, text, remedy;
};

// One GPU, behind which lies all that is particular to its vendor. Any thread may read it.
class Device {
 public:
  virtual ~Device() = default;

  virtual PowerPoll poll(Reads reads) const = 0;
  virtual GpuState state() const = 0;
  // Null where the GPU does not report it.
  virtual std::unique_ptr<UnitActivity> watch_units() const = 0;

  virtual Knobs knobs() const = 0;
  // The power limit in force, even on a card where it cannot be set.
  virtual std::optional<double> power_limit_w() const = 0;
  virtual std::optional<double> slowdown_temperature_c() const = 0;

  // Who has the GPU open, without the vendor's own services. Nothing if the list cannot be read.
  virtual std::optional<std::vector<GpuProcess>> processes() const = 0;
  // The device file that a process has open if it computes on this vendor's GPUs. Empty if there is none.
  virtual std::string compute_file() const { return ""; }
  // The name of the feature that splits the GPU among several users, if it is on.
  virtual std::optional<std::string> partitioning() const = 0;

  virtual std::vector<DeviceNote> notes() const { return {}; }

  virtual std::unique_ptr<Controls> controls() const = 0;
  // Throws where the vendor's compute libraries do not start.
  virtual std::unique_ptr<Load> make_load(Load::Kind kind) const = 0;
};

// A device with what is known about it. Copies are cheap, and share the device.
struct Gpu {
  unsigned index = 0;  // as nvidia-smi numbers it, with any other vendor's following
  std::string uuid;
  std::string name;
  std::string vendor;
  std::string driver;
  Sensors sensors;
  std::shared_ptr<const Device> device;
  unsigned pci_vendor = 0;  // by which OpenCL knows the vendor too

  std::string label() const;  // "GPU 0 (NVIDIA H100)"
};

// After this long, none of their sharpest power readings shows what went before.
double sensor_memory_s(const std::vector<Gpu>& gpus);

// What all of these GPUs can take. There is at least one.
Knobs common_knobs(const std::vector<Gpu>& gpus);

std::vector<std::string> uuids_of(const std::vector<Gpu>& gpus);

// "NVIDIA H100", or "NVIDIA A100 + NVIDIA H100" for a mix; "none" without GPUs.
std::string model_of(const std::vector<Gpu>& gpus);

// The model with the count where there are several: "4 x NVIDIA H100".
std::string device_name_of(const std::vector<Gpu>& gpus);

}  // namespace wattune
