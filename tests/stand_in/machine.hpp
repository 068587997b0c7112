// Imaginary GPUs, shared between the stand-in driver and its tool through a mapped file.
#pragma once

#include <array>
#include <atomic>
#include <string>
#include <string_view>
#include <vector>

namespace stand_in {

// There are two, and as many more as the first one's `extra_gpus` says.
constexpr unsigned kMostGpus = 8;
constexpr double kIdleW = 50;
constexpr unsigned kLowestMhz = 600, kTopMhz = 1500, kStepMhz = 30;
constexpr std::array<unsigned, 3> kMemoryMhz{5000, 4000, 800};

double now_s();

class Board {
 public:
  // Features, faults and knobs are named numbers, which tests set and read. An unset one is 0.
  std::atomic<double>& operator[](std::string_view name);
  std::string json();

  struct Phase {
    double seconds;
    double watts;
  };
  // Draws each power in turn, and returns when the last has ended.
  void draw(const std::vector<Phase>& phases);

  double joules_until(double t_s) const;
  double watts_at(double t_s) const;
  // What a sensor shows that follows the power with this time constant.
  double lagging_watts_at(double t_s, double lag_s) const;
  // The share of the last `seconds` in which it was busy.
  double busy_share(double until_s, double seconds) const;
  double last_update_s();
  // The highest clock that its knobs allow. A new one arrives after clock_delay_s.
  unsigned ceiling_mhz();
  // Under load.
  unsigned core_mhz();
  unsigned mem_mhz();

 private:
  struct Field {
    std::array<char, 32> name;
    std::atomic<double> value;
  };
  struct Step {
    double t_s, watts, joules;
  };
  const Step* step_before(double t_s) const;

  std::array<Field, 128> fields_;
  std::atomic<unsigned> field_count_;
  std::array<Step, 1U << 17> steps_;
  std::atomic<unsigned> step_count_;
};

// The file is `gpus` in STAND_IN_DIR or else beside the library, where a guardian without an environment finds it.
Board& board(unsigned index);

double working_watts(double core_mhz, double mem_mhz);
// Work that follows the knobs. Gives the seconds that it took.
double work(Board& gpu, double seconds, double core_share);

}  // namespace stand_in
