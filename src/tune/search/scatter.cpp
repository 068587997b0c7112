#include "tune/search/scatter.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace wattune {

void Runs::add(const Measurement& run, const Goal& goal) {
  time.push_back(std::log(run.time_s.value()));
  cost.push_back(std::log(goal.cost(run)));
  if (run.energy_j.value_or(0) > 0) {
    energy.push_back(std::log(goal.energy_j(run)));
    meter_error = std::max(meter_error, run.energy_error_j.value_or(0) / goal.energy_j(run));
  }
}

void Scatter::add(const Series& series) {
  if (series.size() < 2) return;
  const auto degrees = static_cast<double>(series.size() - 1);
  squares_ += degrees * std::pow(stddev(series), 2);
  degrees_of_freedom_ += degrees;
}

double Scatter::deviation() const { return degrees_of_freedom_ > 0 ? std::sqrt(squares_ / degrees_of_freedom_) : 0; }

double Scatter::margin(double probability, std::size_t runs) const {
  return student_t_quantile(probability, std::max(1.0, degrees_of_freedom_)) * deviation() *
         std::sqrt(2 / static_cast<double>(runs));
}

void RunScatter::add(const Runs& runs) {
  time.add(runs.time);
  energy.add(runs.energy);
  cost.add(runs.cost);
}

}  // namespace wattune
