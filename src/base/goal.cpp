#include "base/goal.hpp"

namespace wattune {

double Goal::energy_j(const Measurement& measurement) const {
  return measurement.energy_j.value() + host_power_w * measurement.wall_s.value_or(measurement.time_s.value());
}

double Goal::cost(double time_s, double energy_j) const {
  switch (objective) {
    case Objective::time: return time_s;
    case Objective::edp: return energy_j * time_s;
    case Objective::ed2p: return energy_j * time_s * time_s;
    case Objective::energy: break;
  }
  return energy_j;
}

double Goal::cost(const Measurement& measurement) const {
  const double time_s = measurement.time_s.value();
  return objective == Objective::time ? time_s : cost(time_s, energy_j(measurement));
}

bool Goal::allows(double slowdown) const {
  // 21 s against 20 s is 5%, although the quotient rounds to a hair more.
  constexpr double kRounding = 1e-12;
  return !max_slowdown || slowdown <= *max_slowdown + kRounding;
}

std::string Goal::text() const {
  constexpr Names<Objective, 4> kPhrases{"", {"energy", "time", "energy x time", "energy x time squared"}};
  const std::string limit =
      max_slowdown ? fmt::format(" within a {:g}% slowdown", *max_slowdown * 100) : " at any slowdown";
  return fmt::format("the least {}{}{}", kPhrases.of(objective), objective == Objective::time ? "" : limit,
                     host_power_w > 0 ? fmt::format(", counting {:g} W for the host", host_power_w) : "");
}

}  // namespace wattune
