// What the live tuner is shown, many times a second.
#pragma once

#include <compare>

#include "live/budget/ration.hpp"
#include "live/ladder.hpp"
#include "live/server/server_reading.hpp"

namespace wattune {

// Whoever drives a live tuner glances at its job about this often, and more often while the tuner waits for a GPU to
// wake. The limit holds at any pace.
inline constexpr double kTickS = 0.05, kCloseTickS = 0.01;

// What has to be known of a job's GPUs, which are all alike.
struct Card {
  Ladder ladder;
  double power_lag_s = 0;  // how long a power reading averages
  double lag_s = 0;        // after this long, no reading shows what went before
};

// Something that may show how fast a job works.
struct Source {
  enum class Kind { memory_utilization, dram_activity, counter, steps };

  Kind kind = Kind::steps;
  std::size_t number = 0;  // of the GPU among the job's, or the counter's place in the output

  bool counts_work() const { return kind >= Kind::counter; }
  auto operator<=>(const Source&) const = default;
};

// A counter has moved.
struct Mark {
  Source source;
  double t_s = 0;
  // Since its last mark. Nothing where that is unknown, as when it has started again.
  std::optional<double> work;
};

// One GPU since the last glance.
struct Glimpse {
  Rung rung = kDefaultRung;   // that of the clock in force
  Rung order = kDefaultRung;  // that of the order in force, which differs only where the card chooses its own clock
  double working = 0;         // a share of the time
  double joules = 0;
  std::optional<double> mhz, power_w;
  std::optional<double> busy, memory, dram;  // shares of the time, or of the bandwidth
  bool is_unhindered = false;                // it works, and neither an order, power nor heat holds its clock down
  double blind_s = 0;                        // for how long new work could go on before any reading shows it
  // Under a power budget: how that holds the clock down, if it does, and the share that keeps it below the default.
  std::optional<Shortage> shortage;
  double share_w = 0;
  bool is_granted_a_look = false;
};

// A server's page has been asked for.
struct PageNews {
  std::optional<ServerReading> reading;
  std::string trouble;  // why there is no reading
  // The GPUs on which the processes behind the page compute. For any other, the page has to pass a challenge.
  std::vector<std::size_t> own_gpus;
  bool counts_from_start = false;  // all that the page has ever counted was served under this tuner's watch
};

// How far the tuner may go at present.
enum class Freedom { none, safe_step, full };

struct Glance {
  double t_s = 0;
  std::vector<Glimpse> gpus;
  std::vector<Mark> marks;
  std::optional<PageNews> page;
  Freedom freedom = Freedom::full;
  // The GPUs could not be seen, or showed someone else's work too.
  bool is_doubtful = false;
  // How long after this moment a new order would take effect.
  double reaction_s = 0;
  // The sensors may be updated so seldom that they show the past for twice as long as the card says.
  bool may_lag_more = false;
};

}  // namespace wattune
