#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "os/descriptor.hpp"

namespace wattune {

// The microjoules between two readings of a counter that may have wrapped at `range_uj`, or been reset.
double rapl_step_uj(double before_uj, double now_uj, std::optional<double> range_uj, double elapsed_s);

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
    std::string place;  // the package that it lies in, and its kind
    Descriptor counter;
    std::optional<double> range_uj;
    double last_uj = 0;
  };

  explicit Rapl(const std::string& folder);
  bool mirrors_another(const Domain& domain) const;

  std::vector<Domain> domains_;
  std::string why_unavailable_;
  bool needs_permission_ = false;
  std::mutex mutex_;
  double total_j_ = 0, last_read_s_ = 0;
};

}  // namespace wattune
