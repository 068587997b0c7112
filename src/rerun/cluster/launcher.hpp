#pragma once

#include <memory>

#include "device/device.hpp"
#include "os/spawn.hpp"

namespace wattune {

// Starts tasks, each of which is our own command line run again. `name` is unique to one round of them.
class Launcher {
 public:
  virtual ~Launcher() = default;

  virtual std::size_t most_tasks() const = 0;
  virtual void start(const std::string& name, const std::string& folder, std::size_t count) = 0;
  // Whether any is waiting or running.
  virtual bool is_active(const std::string& name) = 0;
  virtual void cancel(const std::string& name) = 0;
  virtual bool outlives_us() const = 0;
};

// As one job array, with the user's own options for sbatch.
std::unique_ptr<Launcher> slurm_launcher(Words command, Words sbatch_options);

// As one process for each GPU.
std::unique_ptr<Launcher> local_launcher(Words command, std::vector<Gpu> gpus);

}  // namespace wattune
