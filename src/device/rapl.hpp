#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "os/descriptor.hpp"

namespace wattune {

// The energy of the CPU packages and their memory, from Linux's powercap counters.
class Rapl {
 public:
  // Opened on first use and kept open, so the counters stay readable after root is given up.
  static Rapl& instance();

  bool available() const { return !domains_.empty(); }
  bool needs_permission() const { return needs_permission_; }
  const std::string& why_unavailable() const { return why_unavailable_; }
  std::vector<std::string> domain_names() const;

  // Joules since the counters were opened. Call it more often than they wrap, which takes minutes.
  std::optional<double> total_j();

 private:
  struct Domain {
    std::string name;
    Descriptor counter;
    double range_uj;
    double last_uj;
  };

  explicit Rapl(const std::string& folder);

  std::vector<Domain> domains_;
  std::string why_unavailable_;
  bool needs_permission_ = false;
  std::mutex mutex_;
  double total_j_ = 0;
};

}  // namespace wattune
