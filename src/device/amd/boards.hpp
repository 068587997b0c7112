// Finds AMD's GPUs in sysfs. A board is whatever shares one power sensor, however many devices it shows to a job.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace wattune::amd {

enum class Family { radeon, mi100, mi200, mi300, later_instinct };

// One PCI device. An MI250X has two.
struct Die {
  std::string address;  // such as 0000:03:00.0
  std::string folder, hwmon;
};

// One device as ROCm counts them: a die, or a partition of one.
struct Node {
  std::size_t ordinal = 0;  // what ROCR_VISIBLE_DEVICES calls it
  std::string gpu_id;       // what KFD's list of processes calls it
  std::string uuid;
  unsigned top_mhz = 0;
};

struct Board {
  std::string uuid, name;
  Family family = Family::radeon;
  bool includes_cpu = false;
  std::vector<Die> dies;  // the first has the sensor and the cap
  std::vector<Node> nodes;
};

// In the order of their PCI addresses, without those that a scheduler hides from this process.
std::vector<Board> find_boards(const std::string& sysfs);

// The file with the board's power, if it has one.
std::optional<std::string> power_file_of(const Die& die);

}  // namespace wattune::amd
