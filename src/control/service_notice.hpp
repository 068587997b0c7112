// How a machine's service and its users' own Wattunes learn of each other.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "os/descriptor.hpp"

namespace wattune {

// A job's variables, which the service reads.
inline constexpr const char* kTuneVariable = "WATTUNE_TUNE";
inline constexpr const char* kSlowdownVariable = "WATTUNE_MAX_SLOWDOWN";
inline constexpr const char* kLatencyVariable = "WATTUNE_MAX_LATENCY";

// A limit as `kSlowdownVariable` takes it.
std::string limit_text(std::optional<double> max_slowdown);

// For as long as it lives, other Wattunes can tell that a service tunes the jobs on these GPUs. It never throws.
class ServiceNotice {
 public:
  ServiceNotice(const std::vector<Gpu>& gpus, std::optional<double> max_slowdown);
  ServiceNotice(const ServiceNotice&) = delete;
  ServiceNotice& operator=(const ServiceNotice&) = delete;
  ~ServiceNotice();

 private:
  std::vector<std::pair<std::string, Descriptor>> files_;
};

// What to tell the user, if a service would tune this process's jobs on one of these GPUs.
std::optional<std::string> service_on(const std::vector<Gpu>& gpus);

// A process cannot change the variables that others see of it. So it gives one by keeping a file of that name open,
// which works across containers and cannot be done on another's behalf.
Descriptor show_variable(const char* name, const std::string& value);
std::optional<std::string> shown_variable_of(pid_t pid, const char* name);

}  // namespace wattune
