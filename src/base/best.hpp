#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/goal.hpp"

namespace wattune {

// What a stored best setting belongs to: a name, or else a command in a folder.
struct JobKey {
  std::string name;
  std::vector<std::string> command;
  std::string folder;

  std::string text() const;      // equal for the same job, whatever the secrets in its command
  std::string workload() const;  // for people
};

struct Best {
  JobKey job;
  std::string visible_device;          // the model and count of the GPUs that the job could see
  std::string device;                  // and of those that were tuned
  std::vector<std::size_t> positions;  // of the tuned among the visible
  Setting changes;                     // empty where the default is best
  Setting default_setting;
  Setting found_locks;
  Goal goal;
  std::optional<double> energy_saving;
  std::optional<double> slowdown;
  std::optional<double> energy_saving_error, slowdown_error;  // half-widths of 95% intervals
  std::vector<std::pair<Setting, std::string>> rejected;      // each with the reason
  std::string tuned_at;
  std::vector<std::string> exported;  // the parameters that the job reads from its environment
  // How the job looked at the setting and at the default, so that `run` can tell when it has changed.
  WorkSignature signature, default_signature;
};

}  // namespace wattune
