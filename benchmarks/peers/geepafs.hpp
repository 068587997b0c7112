// GEEPAFS's policy, written from its description by Zhang, Wang, Lin, Xu and Wang (EuroSys 2024).
#pragma once

#include <array>

#include "base/statistics.hpp"
#include "sim/simulated_gpu.hpp"

namespace wattune {

// Every 15 s it probes four clocks for 200 ms each, and takes speed as proportional to the memory's utilisation. It
// holds the lowest clock that keeps the wanted share of the speed, but none below the probe with the best speed per
// watt. The paper fits a line with one bend through the probes; this joins them with straight lines.
class Geepafs {
 public:
  Geepafs(double top_mhz, SimulatedGpu& gpu, double wanted_speed, std::uint64_t seed)
      : top_mhz_(top_mhz), gpu_(gpu), wanted_speed_(wanted_speed), random_(seed) {
    const double lowest = kLowestShare * top_mhz;
    for (std::size_t i = 0; i < probes_.size(); ++i)
      probes_.at(i).mhz = supported(std::lerp(lowest, top_mhz, static_cast<double>(i) / 3));
  }

  // In each probe of four ticks, one is for the clock to arrive. The sensors' delay is left out, in its favour.
  // While there is no work, it keeps its clock.
  void tick(const WorkCurve* work) {
    if (work == nullptr) return;
    const std::size_t probe = ticks_ / kTicksInProbe, step = ticks_ % kTicksInProbe;
    if (step == 0 && probe >= 1 && probe <= probes_.size()) {
      const WorkCurve::Point point = work->at(probes_.at(probe - 1).mhz);
      probes_.at(probe - 1).speed = std::round(100 * point.memory * (1 + 0.01 * gaussian_from(random_)));
      probes_.at(probe - 1).power_w = point.power_w;
    }
    if (step == 0 && probe <= probes_.size())
      gpu_.set_ceiling(probe < probes_.size() ? probes_.at(probe).mhz : choice());
    ticks_ = (ticks_ + 1) % kTicksInRound;
  }

 private:
  // It never goes below the clock at which an A100 is most efficient.
  static constexpr double kLowestShare = 1110.0 / 1410, kClockStepMhz = 15;
  static constexpr std::size_t kTicksInProbe = 4, kTicksInRound = 300;

  struct Probe {
    double mhz = 0, speed = 0, power_w = 0;
  };

  static double supported(double mhz) { return kClockStepMhz * std::ceil(mhz / kClockStepMhz - 1e-6); }

  double choice() const {
    const double wanted = wanted_speed_ * std::ranges::max(probes_, {}, &Probe::speed).speed;
    // With no memory traffic there is no model, and speed is taken to follow the clock.
    if (wanted == 0) return supported(wanted_speed_ * top_mhz_);
    const auto* above = std::ranges::find_if(probes_, [&](const Probe& probe) { return probe.speed >= wanted; });
    const Probe& below = *(above == probes_.begin() ? above : above - 1);
    const double share = above == &below ? 0 : (wanted - below.speed) / (above->speed - below.speed);
    const Probe efficient =
        std::ranges::max(probes_, {}, [](const Probe& probe) { return probe.speed / probe.power_w; });
    return supported(std::max(efficient.mhz, std::lerp(below.mhz, above->mhz, share)));
  }

  double top_mhz_;
  SimulatedGpu& gpu_;
  double wanted_speed_;
  std::mt19937_64 random_;
  std::array<Probe, 4> probes_;
  std::size_t ticks_ = 0;
};

}  // namespace wattune
