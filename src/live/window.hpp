#pragma once

#include "live/glance.hpp"

namespace wattune {

// A challenge: for a moment, one GPU runs far below the rung of the others.
struct Dip {
  std::size_t gpu = 0;  // among the job's
  Rung rung = kDefaultRung;
  Rung base = kDefaultRung;  // where it would have been otherwise
};

// How fast something went over a stretch of time, and where the clock was meanwhile.
struct RateSample {
  double start_s = 0, end_s = 0;
  double rate = 0;
  // What the rate refers to: all the time for a counter, and the working time for a sensor.
  double seconds = 0;
  Stays stays;          // the working time, with a dip's at the dip's base
  double waited_s = 0;  // in short spells of idleness
  std::optional<Dip> dip;
  double dip_s = 0;
  // The utilisation by which a sensor's reading was divided to give the rate, if the GPU never idled.
  std::optional<double> divisor;
  // Near a gap only this is known: the GPU's utilisation while it has worked, over many steps.
  double usual_divisor = 1;
};

// What tells one kind of work from another: a GPU's mean figures while it works.
struct Signature {
  std::optional<double> power_w, memory;
};

// Time and energy that are to be charged.
struct Usage {
  Stays stays;
  double joules = 0;
  // The working time that those joules were read for. A power reading lags, so it is not that of the stays.
  double read_s = 0;

  void add(const Usage& more) {
    for (const auto& [rung, seconds] : more.stays) add_stay(stays, rung, seconds);
    joules += more.joules, read_s += more.read_s;
  }
};

// A second or so of one job's GPUs. Windows follow each other without a gap.
struct Window {
  double start_s = 0, end_s = 0;
  Usage work, idle;
  // The first work after a rest, up to the moment at which a new clock can have arrived. It is not in `work`.
  Stays waking;
  bool is_resting = false;  // at its end, the GPUs have been idle for longer than a job waits within its steps
  double blind_s = 0;       // for how long new work could go unseen
  bool is_doubtful = false;
  double dip_s = 0;
  std::optional<Dip> dip;
  std::vector<bool> has_worked;  // of each GPU

  // Under a power budget: the working time for which that kept the clock below the default, and its latest effect.
  double rationed_s = 0;
  std::optional<Shortage> shortage;
  bool is_granted_a_look = false;

  // Nothing if the GPUs hardly worked.
  std::optional<Signature> signature;
  double working_share = 1;           // of the time that the power reading covers
  std::vector<Signature> signatures;  // of each GPU
  std::optional<double> mhz;          // reached while working, by the GPU that a lower clock would slow most
  // The highest and the lowest clock that the sensors may still have shown.
  Rung highest = kDefaultRung, lowest = kDefaultRung;
  bool is_steady = false;      // they showed only one order
  bool has_caught_up = false;  // they did so by its end

  // What has been completed in it, and may have begun long before.
  std::vector<std::pair<Source, RateSample>> rates;
  std::optional<RateSample> power, idle_power;
  // Counters that should have moved long ago, with the work since they last did.
  std::vector<std::pair<Source, Stays>> overdue;

  double seconds() const { return end_s - start_s; }
};

}  // namespace wattune
