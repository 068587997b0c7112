#pragma once

#include <vector>

#include "base/goal.hpp"

namespace wattune {

// The logarithms of one figure over runs of one setting.
using Series = std::vector<double>;

// Runs of one setting, close together in time.
struct Runs {
  Series time, energy, cost;  // `energy` leaves out the runs that have none
  double meter_error = 0;     // the largest error bound, as a share of the energy

  void add(const Measurement& run, const Goal& goal);
  std::size_t size() const { return time.size(); }
};

// The run-to-run deviation of one figure, pooled over settings.
class Scatter {
 public:
  void add(const Series& series);

  double deviation() const;

  // With this probability, a difference between the means of two sets of `runs` errs upwards by less than this.
  double margin(double probability, std::size_t runs) const;

 private:
  double squares_ = 0;
  double degrees_of_freedom_ = 0;
};

struct RunScatter {
  Scatter time, energy, cost;

  void add(const Runs& runs);
};

}  // namespace wattune
