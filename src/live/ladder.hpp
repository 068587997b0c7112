// The clocks among which the live tuner chooses, and the worst that each can do to a job.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace wattune {

// A place on the ladder. A larger number is a lower clock.
using Rung = std::size_t;
// The GPU as it was found, at whatever clock it then reaches.
inline constexpr Rung kDefaultRung = 0;

// Some time at one rung.
struct Stay {
  Rung rung = kDefaultRung;
  double seconds = 0;
};
using Stays = std::vector<Stay>;

void add_stay(Stays& stays, Rung rung, double seconds);
double seconds_in(std::span<const Stay> stays);

// A job's loss is the share of its time that it would not have needed at the default. Unlike slowdowns, losses add up
// over time, so the account is kept in them.
inline double loss_of(double slowdown) { return slowdown / (1 + slowdown); }
inline double slowdown_of(double loss) { return loss / (1 - loss); }

// The clock bound: time grows no faster than the clock falls.
double worst_loss_of(double fall);

class Ladder {
 public:
  // A job's energy has stopped falling far above this share of the top clock. A server's can go on falling, since its
  // batches grow, and a power budget can push any work that far down.
  static constexpr double kLowestForJobs = 0.4, kLowestForServers = 0.15;

  // `supported` is ascending. A card that lists no clocks gives only its highest.
  explicit Ladder(const std::vector<unsigned>& supported, double lowest_share = kLowestForJobs);

  std::size_t size() const { return mhz_.size(); }
  double mhz(Rung rung) const { return mhz_.at(rung); }
  Rung nearest(double mhz) const;

  // By what share the clock lies below `default_mhz`, which the same work reaches at the default.
  double fall(Rung rung, double default_mhz) const;
  double worst_loss(Rung rung, double default_mhz) const;
  double worst_lost_s(std::span<const Stay> stays, double default_mhz) const;
  // The lowest clock that keeps this slowdown whatever the work is.
  Rung safe_rung(double slowdown, double default_mhz) const;

 private:
  std::vector<double> mhz_;
};

}  // namespace wattune
